/** Something wrong in a file that a person wrote, with where it is and how to fix it. */
export interface Problem {
  file: string;
  line?: number;
  message: string;
}

export function describeProblem({ file, line, message }: Problem): string {
  return `${file}${line ? `:${line}` : ""}: ${message}`;
}

/** A failure that trying again cannot fix. Its message says what to do, and is shown without a stack trace. */
export class PermanentError extends Error {}

/** A commit cannot be built or published, because of what it holds. */
export class CommitError extends PermanentError {}

/** A wrong flag, setting or file that a person gave. */
export class InputError extends PermanentError {
  readonly problems: Problem[];

  constructor(cause: string | Problem[]) {
    super(typeof cause === "string" ? cause : cause.map(describeProblem).join("\n"));
    this.problems = typeof cause === "string" ? [] : cause;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Runs `work`, and reports any failure as wrong input: `what`, and then the cause. */
export async function orInputError<T>(what: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw new InputError(`${what}: ${messageOf(error)}`);
  }
}

/** What `read` returns, or nothing if it throws. */
export function unlessThrown<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
