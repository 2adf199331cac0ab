import { onTestFinished, vi } from "vitest";
import { parseCall } from "../../src/worker/gateway/call.ts";
import { createHistory } from "../../src/worker/gateway/history.ts";
import { routeOf } from "../../src/worker/gateway/protocols/routes.ts";
import { createReplay } from "../../src/worker/gateway/replay/replay.ts";
import { recordedRequestOf } from "../../src/worker/gateway/replay/request.ts";

export const THEN = Date.parse("2027-01-02T09:00:00Z");
export const NOW = Date.parse("2027-01-09T17:30:00Z");
const MODELS = ["m", "n"].map((id) => ({ name: `p/${id}`, id }));
const ORIGIN = { places: {}, account: "" };

const callOf = ([path, body, headers = {}]) =>
  parseCall({ ...routeOf(path), body, headers }, undefined, MODELS, { models: [] }, createHistory());

/** What replay reports of head's requests, a week after base's. Each is a path, a body and perhaps headers. */
export function replayed(base, head, mask = []) {
  vi.setSystemTime(NOW);
  onTestFinished(() => void vi.useRealTimers());
  const calls = base.map((request) => ({
    request: recordedRequestOf(callOf(request)),
    atMs: THEN,
    durationMs: 0,
    reply: {},
  }));
  const replay = createReplay({ ...ORIGIN, calls }, ORIGIN, mask);
  for (const request of head) replay.take(callOf(request));
  return replay.report();
}

export const differenceBetween = (base, head, mask) => replayed([base], [head], mask).difference;

export const told = (role, content, more = {}) => [
  "/chat/completions",
  { model: "m", messages: [{ role, content }], ...more },
];
