/** Something wrong in a file that a person wrote, with where it is and how to mend it. */
export interface Problem {
  file: string;
  line?: number;
  message: string;
}

export function describeProblem({ file, line, message }: Problem): string {
  return `${file}${line ? `:${line}` : ""}: ${message}`;
}

/** Bad usage or input. Commands print the message alone and exit with 2. */
export class InputError extends Error {
  readonly problems: Problem[];

  constructor(cause: string | Problem[]) {
    super(typeof cause === "string" ? cause : cause.map(describeProblem).join("\n"));
    this.problems = typeof cause === "string" ? [] : cause;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
