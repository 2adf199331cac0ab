import { expect, test } from "vitest";
import { describeWith } from "../support/needs.ts";
import { AGENT_CHANGE, DOCS_CHANGE, policy } from "./fixtures.ts";
import { apiChecker, webhookChecker } from "./published-schemas.ts";
import { stageWith } from "./stage.ts";

/** Causes every kind of request that the App makes, and every kind of webhook that the local GitHub sends. */
async function everything() {
  const { repository, github, finish, sweep, wait } = await stageWith();
  const pull = await repository.open({ files: AGENT_CHANGE, fork: true, draft: true });
  await pull.setDraft(false);
  await pull.review("approved");
  await pull.comment("/benchgate run");
  await finish("regression");
  await pull.rerun("run");
  await pull.rerun("suite");
  github.webhooks.fate = "fail";
  await pull.press("accept");
  github.webhooks.fate = "deliver";
  await sweep();
  await (await pull.enqueue()).dequeue();
  await pull.merge();

  const other = await repository.open({ files: policy("x: 1") });
  await repository.push(DOCS_CHANGE, "feature");
  await other.retarget("feature");
  await other.label();
  await other.push(DOCS_CHANGE);
  await other.unlabel();
  await other.setDraft(true);
  await other.close();
  await other.reopen();
  repository.tag("v1");
  await repository.push(policy("watch: { anchor: v1 }"));
  await wait(1);
  return github.world;
}

describeWith(["a download"], "GitHub's published schemas", () => {
  test("hold for the App's requests, the local GitHub's answers and its webhooks", async () => {
    const [checkExchange, checkDelivery] = [await apiChecker(), await webhookChecker()];
    const { traffic, deliveries } = await everything();
    const results = [...traffic.map(checkExchange), ...deliveries.map(checkDelivery)];
    expect([...new Set(results.flatMap(({ name, faults }) => faults.map((fault) => `${name}: ${fault}`)))]).toEqual([]);
    expect(new Set(results.map(({ name }) => name)).size).toBeGreaterThanOrEqual(37);

    const creation = traffic.find(({ method, path }) => method === "POST" && path.endsWith("/check-runs"));
    expect(checkExchange({ ...creation, request: '{"name":"x"}' }).faults).not.toEqual([]);
    expect(checkExchange({ ...creation, response: "{}" }).faults).not.toEqual([]);
    expect(checkDelivery({ ...deliveries[0], body: '{"action":"opened"}' }).faults).not.toEqual([]);
  });
});
