import { expect, it } from "vitest";
import { laneOf } from "../../src/domain/job-protocol.ts";
import { chooseHost, createWorkerPool } from "../../src/jobs/worker-pool.ts";
import { HOST, signal } from "./job-server.ts";

it("a resumed assessment waits for its own kind of worker, though a larger kind is heard first", async () => {
  const workers = createWorkerPool();
  const other = { ...HOST, nodeMajor: 24 };
  workers.record({ worker: "large", host: other, slots: 8, backoff: {} });
  const resumed = chooseHost(workers, [], signal, laneOf(HOST));
  workers.record({ worker: "small", host: HOST, slots: 1, backoff: {} });
  expect(await resumed).toEqual(HOST);
  expect(await chooseHost(workers, [], signal)).toEqual(other);
});
