/** What kind of failure a provider's answer is. Only its status is read, never its words. */
import type { ServedModel } from "../settings.ts";
import type { Failure } from "./attempt.ts";

export const PAYMENT_REQUIRED = 402;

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

/** Whether another protocol might do, since the host lacks this one or the model does not speak it. */
export function isTurnedDown(failure: Failure): boolean {
  return failure.status === 400 || lacksEndpoint(failure);
}

export function describeFailure({ name, provider }: ServedModel, { message }: Failure): string {
  return `${name} did not answer at ${provider.url}: ${message}`;
}
