/**
 * Who may read a repository's pages: anyone if it is public, and otherwise whoever GitHub shows it to.
 * Whatever cannot be established counts as no.
 */
import { createAsyncCache } from "../../util/async-cache.ts";
import { messageOf } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";

/** Reusing GitHub's answers saves requests, but lets access outlive its removal by `ttlMs`. `max` bounds memory. */
const ANSWERS = { max: 10_000, ttlMs: 60_000 };
/** A reader is waiting for the page, so this is shorter than the timeout of the App's other requests. */
export const GITHUB_TIMEOUT_MS = 10_000;

export interface AccessOptions {
  log: Log;
  github: { apiUrl: string };
  /** As the App sees it. Undefined where it no longer can, since the name may since have become someone else's. */
  visibilityOf(repository: string): Promise<"public" | "private" | undefined>;
}

/** It takes the token of the signed-in user, if there is one. */
type AccessCheck = (repository: string, token?: string) => Promise<boolean>;

export function createAccessCheck({ log, github, visibilityOf }: AccessOptions): AccessCheck {
  const answers = createAsyncCache<boolean>(ANSWERS.max, ANSWERS.ttlMs);
  const cached = (key: string, ask: () => Promise<boolean>): Promise<boolean> =>
    answers(key, ask).catch((error) => {
      log.warn({ error: messageOf(error) }, "could not ask GitHub who may read a repository");
      return false;
    });

  async function shows(repository: string, token?: string): Promise<boolean> {
    const { status, body } = await fetch(`${github.apiUrl}/repos/${repository}`, {
      headers: { "user-agent": "benchgate", ...(token && { authorization: `Bearer ${token}` }) },
      signal: AbortSignal.timeout(GITHUB_TIMEOUT_MS),
    });
    await body?.cancel();
    if (![200, 401, 404].includes(status)) throw new Error(`GitHub answered ${status}`);
    return status === 200;
  }

  // On an Enterprise Server in private mode, a public repository is public only to those who have signed in.
  const openToAll = new URL(github.apiUrl).host === "api.github.com";
  return async (repository, token) => {
    const isPublic = async (): Promise<boolean> =>
      (await visibilityOf(repository)) === "public" && (openToAll || shows(repository));
    const isShown = async (): Promise<boolean> => !!(await visibilityOf(repository)) && shows(repository, token);
    if (await cached(repository, isPublic)) return true;
    return token ? cached(`${repository} ${token}`, isShown) : false;
  };
}
