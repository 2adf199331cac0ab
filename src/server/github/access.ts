import { EventEmitter } from "node:events";
import { join } from "node:path";
import type { Octokit } from "@octokit/rest";
import { type GitRepository, openRepository } from "../../git/repository.ts";
import type { Store } from "../../store/store.ts";
import { createMemo } from "../memo.ts";
import { isAllowed, type ServerSettings } from "../settings.ts";
import { createClient, ifFound } from "./client.ts";

/** The API, as the installation that covers one repository. */
export interface RepositoryApi {
  client: Octokit;
  at: { owner: string; repo: string };
}

/** The App's ways into GitHub. Repositories are named `owner/name`, in lower case. */
export interface GitHubAccess {
  app: Octokit;
  /** The login under which the App comments. */
  login(): Promise<string>;
  api(repository: string): Promise<RepositoryApi>;
  /** Notes which installation covers a repository, which changes when the App is installed anew. */
  learn(repository: string, installation: number): void;
  /** The allowed repositories on which the App is installed, each with the time of its last push. */
  repositories(): Promise<Map<string, string>>;
  /** The repository's local clone, which fetches with the installation's token. */
  repositoryOf(repository: string): GitRepository;
  /** Nothing for a repository that is not allowed, or that the App cannot see. */
  visibilityOf(repository: string): Promise<"public" | "private" | undefined>;
  answers: EventEmitter<{ answer: [method: string, status: number] }>;
}

export function createGitHubAccess(settings: ServerSettings, store: Pick<Store, "dir">): GitHubAccess {
  const answers: GitHubAccess["answers"] = new EventEmitter();
  const app = createClient(settings, undefined, (...answer) => answers.emit("answer", ...answer));
  const installations = new Map<string, number>();
  const clients = new Map<number, Octokit>();
  const clones = new Map<string, GitRepository>();
  const logins = createMemo<string>(1);

  function clientOf(installation: number): Octokit {
    const client =
      clients.get(installation) ??
      createClient(settings, installation, (method, status) => {
        // The client would go on using a revoked token for up to an hour.
        if (status === 401) clients.delete(installation);
        answers.emit("answer", method, status);
      });
    clients.set(installation, client);
    return client;
  }

  async function api(repository: string): Promise<RepositoryApi> {
    const [owner = "", repo = ""] = repository.split("/");
    const at = { owner, repo };
    const installation = installations.get(repository) ?? (await app.apps.getRepoInstallation(at)).data.id;
    installations.set(repository, installation);
    return { client: clientOf(installation), at };
  }

  async function remoteOf(repository: string): Promise<{ url: string; token: string }> {
    const { client, at } = await api(repository);
    const { data } = await client.repos.get(at);
    const { token } = (await client.auth({ type: "installation" })) as { token: string };
    return { url: data.clone_url, token };
  }

  async function repositories(): Promise<Map<string, string>> {
    const pushes = new Map<string, string>();
    for (const { id, suspended_at } of await app.paginate(app.apps.listInstallations, { per_page: 100 })) {
      if (suspended_at) continue;
      const client = clientOf(id);
      for (const found of await client.paginate(client.apps.listReposAccessibleToInstallation, { per_page: 100 })) {
        const name = found.full_name.toLowerCase();
        if (found.archived || !isAllowed(settings, name)) continue;
        installations.set(name, id);
        pushes.set(name, found.pushed_at ?? "");
      }
    }
    return pushes;
  }

  return {
    app,
    api,
    repositories,
    answers,
    login: () => logins("app", async () => `${(await app.apps.getAuthenticated()).data?.slug}[bot]`),
    learn: (repository, installation) => void installations.set(repository, installation),
    repositoryOf(repository) {
      const dir = join(store.dir, "clones", `${repository}.git`);
      const clone = clones.get(repository) ?? openRepository(dir, () => remoteOf(repository));
      clones.set(repository, clone);
      return clone;
    },
    async visibilityOf(repository) {
      if (!isAllowed(settings, repository)) return undefined;
      const found = await ifFound(api(repository).then(({ client, at }) => client.repos.get(at)));
      return found && (found.data.private ? "private" : "public");
    },
  };
}
