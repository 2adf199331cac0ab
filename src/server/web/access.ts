/**
 * Who may read a repository's pages: anyone if it is public, and otherwise whoever GitHub shows it to.
 * Whatever cannot be established counts as no.
 */
import { LRUCache } from "lru-cache";
import { messageOf } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";

/** How long an answer of GitHub's stands, and so how long access outlives its removal. */
const ANSWER_MS = 60_000;
const MAX_ANSWERS = 10_000;
export const GITHUB_TIMEOUT_MS = 10_000;

export interface AccessOptions {
  log: Log;
  github: { apiUrl: string };
  /** As the App sees it. Nothing where the App no longer can, since the name may since have become someone else's. */
  visibilityOf(repository: string): Promise<"public" | "private" | undefined>;
}

export interface PageAccess {
  isOpen(repository: string): Promise<boolean>;
  /** `token` is a signed-in user's. */
  mayRead(repository: string, token: string): Promise<boolean>;
}

export function createAccess({ log, github, visibilityOf }: AccessOptions): PageAccess {
  const answers = new LRUCache<string, Promise<boolean>>({ max: MAX_ANSWERS, ttl: ANSWER_MS });

  function remembered(key: string, ask: () => Promise<boolean>): Promise<boolean> {
    const known = answers.get(key);
    if (known) return known;
    const answer = ask().catch((error) => {
      log.warn({ error: messageOf(error) }, "could not ask GitHub who may read a repository");
      answers.delete(key);
      return false;
    });
    answers.set(key, answer);
    return answer;
  }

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
  return {
    isOpen: (repository) =>
      remembered(
        repository,
        async () => (await visibilityOf(repository)) === "public" && (openToAll || shows(repository)),
      ),
    mayRead: (repository, token) =>
      remembered(
        `${repository} ${token}`,
        async () => (await visibilityOf(repository)) !== undefined && shows(repository, token),
      ),
  };
}
