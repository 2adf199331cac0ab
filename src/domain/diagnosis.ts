/** What `doctor` found out about one thing that a run needs. */
export interface Diagnosis {
  name: string;
  /** `skipped` is for what is not set up, and need not be. */
  state: "ok" | "failed" | "skipped";
  /** What was seen. A failure also says how to fix it. */
  detail: string;
}
