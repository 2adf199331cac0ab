/** How a provider's answer failed. What is done about a failure depends only on its status, never on its wording. */
import { countOf, type Json, objectOf, objectsOf, parseObject, stringOf } from "../json.ts";
import type { ServedModel } from "../settings.ts";

export interface Failure {
  /** 0 where no HTTP answer came, or it broke off. */
  status: number;
  message: string;
  body: string;
  retryAfterMs?: number;
  /** No connection was made, so the provider never had the request. */
  unsent?: boolean;
}

/** The status that each provider would have given these kinds of error, had its answer not already begun. */
const STATUS_BY_KIND: [RegExp, number][] = [
  [/rate_limit|insufficient_quota/, 429],
  [/overloaded|slow_down/, 529],
  [/server_error|api_error|timeout/, 500],
];

export function failureOf(status: number, body: string): Failure {
  const parsed = parseObject(body);
  const said = stringOf(objectOf(parsed?.error).message ?? parsed?.error ?? parsed?.message) || body;
  return { status, body, message: `${status ? `HTTP ${status}: ` : ""}${said.slice(0, 500)}` };
}

/** An error inside an answer whose HTTP status was 200. */
export function failureIn(data: Json): Failure | undefined {
  const choice = objectsOf(data.choices).find(({ finish_reason }) => finish_reason === "error");
  const error =
    data.error ?? objectOf(data.response).error ?? (data.type === "error" ? data : (choice?.error ?? choice));
  if (!error) return undefined;
  const { code, type } = objectOf(error);
  const stated = countOf(data.status) || countOf(code);
  const status =
    stated >= 400 && stated < 600 ? stated : STATUS_BY_KIND.find(([kind]) => kind.test(`${code} ${type}`))?.[1];
  return failureOf(status ?? 400, JSON.stringify({ type: "error", error }));
}

/** Whether the same request may be answered a moment later. */
export function isTransient({ status }: Failure): boolean {
  return [0, 408, 409, 429].includes(status) || (status >= 500 && status !== 501);
}

export function isOverload({ status }: Failure): boolean {
  return [429, 503, 529].includes(status);
}

/** Whether the host lacks the endpoint, or keeps the model from it. */
export function lacksEndpoint({ status }: Failure): boolean {
  return [403, 404, 405, 501].includes(status);
}

export function describeFailure({ name, provider }: ServedModel, { message }: Failure): string {
  return `${name} did not answer at ${provider.url}: ${message}`;
}
