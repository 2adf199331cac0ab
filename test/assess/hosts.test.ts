import { expect, it } from "vitest";
import { laneOf } from "../../src/domain/job-protocol.ts";
import { chooseHost } from "../../src/jobs/hosts.ts";
import { createFleet } from "../../src/jobs/workers.ts";
import { HOST, signal } from "./bench.ts";

it("a resumed assessment waits for its own kind of worker, though a larger kind is heard first", async () => {
  const fleet = createFleet();
  const bench = { dispatcher: { fleet }, allowsModel: () => true };
  const other = { ...HOST, nodeMajor: 24 };
  fleet.hear({ worker: "large", host: other, slots: 8, backoff: {} });
  const resumed = chooseHost(bench, [], signal, laneOf(HOST));
  fleet.hear({ worker: "small", host: HOST, slots: 1, backoff: {} });
  expect(await resumed).toEqual(HOST);
  expect(await chooseHost(bench, [], signal)).toEqual(other);
});
