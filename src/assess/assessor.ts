import type { Assessment, AssessmentRequest } from "../domain/assessment.ts";
import type { Exam } from "../domain/exam.ts";

export interface Assessor {
  /**
   * Records an assessment and works on it in the background. While one of the same head and merge base is running,
   * that one is returned. Starting again after it has ended re-rolls nothing: the same test goes on from its trials.
   * `exam` takes the place of the one at `request.exam`, and then also describes both sides' agent.
   */
  start(request: AssessmentRequest, exam?: Exam): Promise<Assessment>;
  get(id: string): Promise<Assessment | undefined>;
  /** The newest assessment of this head and merge base. */
  latest(of: Pick<AssessmentRequest, "repository" | "head" | "base">): Promise<Assessment | undefined>;
  /** Stops a running assessment and its trials. Does nothing to one that has ended. */
  cancel(id: string): Promise<void>;
  /** Continues an `inconclusive` assessment with the policy's budget added once more. False for any other. */
  more(id: string): Promise<boolean>;
  /** `listener` hears each change of stage, and progress about once a second. Returns what unsubscribes it. */
  onChange(listener: (assessment: Assessment) => void): () => void;
  /** Takes up the GitHub repositories' assessments that an earlier process left unfinished. */
  resume(): Promise<void>;
  /** Stops working and leaves every assessment to be resumed. */
  close(): Promise<void>;
}
