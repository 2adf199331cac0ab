/** What Benchgate needs to run a Harbor task. Folders are relative to the task's own. */

/** A ready image, or a folder with a Dockerfile. */
export type ImageSource = { name: string } | { folder: string; timeoutS: number };

/** Whom a command runs as, with what variables, and whether the task wants it online. */
export interface HarborPhase {
  user?: string;
  env: Record<string, string>;
  network: boolean;
}

export interface HarborVerifier extends HarborPhase {
  timeoutS: number;
  /** Laid over one another at /tests. None, if the verifier's image has its tests in it. */
  tests: string[];
  /** Present if it has an image of its own, into which only these paths of the agent's are copied. */
  separate?: { image: ImageSource; workdir?: string; artifacts: string[] };
}

export interface HarborStep {
  /** `.` for a task without steps. */
  folder: string;
  timeoutS: number;
  verifier: HarborVerifier;
  /** Later steps count only if each of these rewards is reached. */
  minRewards: Record<string, number>;
}

export interface HarborSpec {
  image: ImageSource;
  workdir?: string;
  /** A folder to copy into the working directory of a ready image. */
  upload?: string;
  memoryMb?: number;
  diskMb?: number;
  agent: HarborPhase;
  solutionEnv: Record<string, string>;
  steps: HarborStep[];
  /** How the steps' rewards make one score. */
  scoring: "mean" | "final";
  /** A test script that downloads, and so fails every agent when it is offline. */
  downloader?: string;
}
