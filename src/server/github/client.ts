/**
 * An Octokit that tries each request once. Repeating is left to the work queue, whose every attempt reads before it
 * writes, so a write whose answer was lost is never doubled.
 */
import { createAppAuth } from "@octokit/auth-app";
import { Octokit } from "@octokit/rest";
import type { ServerSettings } from "../settings.ts";

const TIMEOUT_MS = 20_000;
const DEFAULT_PAUSE_MS = 60_000;

/** Nothing may be asked of GitHub until `until`. */
export class RateLimited extends Error {
  readonly until: number;

  constructor(until: number) {
    super(`GitHub's rate limit holds until ${new Date(until).toISOString()}`);
    this.until = until;
  }
}

interface Failure {
  status?: number;
  message?: string;
  response?: { headers: Record<string, string | undefined> };
}

function statusOf(error: unknown): number | undefined {
  return (error as Failure | undefined)?.status;
}

/** Whether GitHub understood the request and will not have it, as with a missing permission or a locked conversation. */
export function isRefusal(error: unknown): boolean {
  return statusOf(error) === 403 || statusOf(error) === 422;
}

/** Nothing, where GitHub says that there is no such thing. Of a repository with no commits, it says that with 409. */
export async function ifFound<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (statusOf(error) === 404 || statusOf(error) === 409) return undefined;
    throw error;
  }
}

function pauseAskedBy({ status, message = "", response }: Failure): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  const headers = response?.headers ?? {};
  const after = Number(headers["retry-after"]);
  if (after >= 0) return Date.now() + after * 1000;
  const reset = Number(headers["x-ratelimit-reset"]) * 1000;
  if (headers["x-ratelimit-remaining"] === "0" && reset > Date.now()) return reset;
  return status === 429 || /rate limit/i.test(message) ? Date.now() + DEFAULT_PAUSE_MS : undefined;
}

const quiet = (): void => {};

/** Acts as the App, or as one of its installations. `hear` is told of each answer; no answer is status 0. */
export function createClient(
  { appId, privateKey, apiUrl }: Pick<ServerSettings, "appId" | "privateKey" | "apiUrl">,
  installationId: number | undefined,
  hear: (method: string, status: number) => void,
): Octokit {
  const client = new Octokit({
    authStrategy: createAppAuth,
    auth: { appId, privateKey, ...(installationId && { installationId }) },
    baseUrl: apiUrl,
    userAgent: "benchgate",
    log: { debug: quiet, info: quiet, warn: quiet, error: quiet },
  });
  let pausedUntil = 0;
  client.hook.wrap("request", async (send, options) => {
    if (Date.now() < pausedUntil) throw new RateLimited(pausedUntil);
    options.request = { ...options.request, signal: AbortSignal.timeout(TIMEOUT_MS) };
    try {
      const response = await send(options);
      hear(options.method, response.status);
      return response;
    } catch (error) {
      const failure = error as Failure;
      hear(options.method, (failure.response && failure.status) ?? 0);
      const until = pauseAskedBy(failure);
      if (until === undefined) throw error;
      pausedUntil = Math.max(pausedUntil, until);
      throw new RateLimited(pausedUntil);
    }
  });
  return client;
}
