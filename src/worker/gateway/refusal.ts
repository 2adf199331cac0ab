/** A request that the gateway turns down. It is the agent's doing, and the agent gets it as an HTTP error. */
export class Refusal extends Error {
  readonly status: number;
  readonly code: string;

  constructor(status: number, message: string, code = "refused_by_benchgate") {
    super(message);
    this.status = status;
    this.code = code;
  }

  /** One body with the fields that each provider's SDK reads. */
  get body(): string {
    const error = { type: "invalid_request_error", code: this.code, message: this.message };
    return JSON.stringify({ type: "error", error });
  }
}
