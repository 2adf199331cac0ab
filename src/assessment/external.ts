/** A target's test, where a team's own workflow runs the trials. */
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Subject } from "../domain/policy/agent.ts";
import type { GateRules } from "../domain/policy/gate-rules.ts";
import type { Policy } from "../domain/policy/policy.ts";
import type { Published } from "../domain/policy/publish.ts";
import type { RecordedTrial } from "../domain/trial.ts";
import type { Finding } from "../domain/verdict.ts";
import { judgeTrials } from "../gate/judge.ts";
import { addRelay, countTry, isAwaited, type Relay, type RelayResult, readRelay, relaysOf } from "../store/relays.ts";
import type { Run } from "../trials/context.ts";
import { type BySide, bySide } from "../trials/stored.ts";
import { digestOfValue } from "../util/digest.ts";
import { PermanentError } from "../util/errors.ts";
import type { Standing } from "./comparison.ts";

const LOOK_MS = 500;

/** Starts the relay's workflow, unless an earlier try already did. */
export type Dispatch = (relay: Relay, inputs: Record<string, string>) => Promise<void>;

export interface ExternalTest {
  target: string;
  /** Each side's contender key. */
  keys: BySide<string>;
  subjects: BySide<Subject>;
  published: BySide<Published>;
  rules: GateRules;
  external: Policy["external"];
}

type Batch = BySide<RecordedTrial[]>;

/** Results for the same two builds add up. The workflow runs again only while they have not led to a verdict. */
export function judgeExternally(
  run: Run,
  dispatch: Dispatch,
  test: ExternalTest,
  standing: Standing,
): Promise<Finding> {
  const { store, exclusive } = run.bench;
  const { workflow, reading } = test.external;
  const key = digestOfValue({ ...test.keys, workflow, reading });
  return exclusive(
    key,
    async () => {
      const relays = await relaysOf(store.db, key);
      const batches = relays.flatMap(({ result }): Batch[] => {
        const { trials } = JSON.parse(result ?? "{}");
        return trials && isUsable(trials, test.rules) ? [trials] : [];
      });
      const stored = batches.flatMap(({ base, head }) => [...base, ...head]).length;
      standing.relayed = { run: 0, stored, errors: 0 };
      const sofar = batches.length > 0 && judgeLook(batches, test.rules);
      if (sofar && sofar.verdict !== "inconclusive" && sofar.verdict !== "error") return sofar;

      const relay = relays.find(isAwaited) ?? (await openRelay(run, key, test));
      await countTry(store.db, relay);
      await dispatch(relay, inputsOf(test));
      const batch = await resultOf(run, relay, test);
      const all = [...batch.base, ...batch.head];
      standing.relayed = { run: all.length, stored, errors: all.filter(({ outcome }) => outcome === "error").length };
      // Results that later looks leave out must not get a look of their own, which nothing would count.
      return isUsable(batch, test.rules) ? judgeLook([...batches, batch], test.rules) : judgeTrials(batch, test.rules);
    },
    run.signal,
  );
}

function isUsable(batch: Batch, rules: GateRules): boolean {
  return judgeTrials(batch, rules).verdict !== "error";
}

/**
 * Judges all the results so far. The first look gets half the false-block rate and each further one half of what is
 * left, so that any number of them together stay within it.
 */
export function judgeLook(batches: Batch[], rules: GateRules): Finding {
  const falseBlockRate = rules.falseBlockRate / 2 ** batches.length;
  return judgeTrials(
    bySide((side) => batches.flatMap((batch) => batch[side])),
    { ...rules, falseBlockRate },
  );
}

function openRelay(
  { bench, account: { assessment, repository } }: Run,
  key: string,
  { external }: ExternalTest,
): Promise<Relay> {
  const expires_at = Math.round(Date.now() + external.minutes * 60_000);
  const ticket = randomBytes(16).toString("hex");
  return addRelay(bench.store.db, {
    ticket,
    assessment,
    key,
    repository,
    workflow: external.workflow,
    reading: JSON.stringify(external.reading),
    expires_at,
    tries: 0,
    result: null,
  });
}

function inputsOf({ target, published, subjects }: ExternalTest): Record<string, string> {
  return {
    target,
    registry: published.head.registry,
    ...bySide((side) => `${published[side].name}@${published[side].version}`),
    agents: JSON.stringify(
      bySide((side) => ({ run: subjects[side].agent.run, env: subjects[side].agent.env, model: subjects[side].model })),
    ),
  };
}

async function resultOf({ bench, signal }: Run, { ticket }: Relay, { external }: ExternalTest): Promise<Batch> {
  for (;;) {
    const relay = await readRelay(bench.store.db, ticket);
    if (relay?.result) {
      const result: RelayResult = JSON.parse(relay.result);
      if ("trials" in result) return result.trials;
      throw new PermanentError(`The workflow ${external.workflow} gave no usable result: ${result.problem}`);
    }
    if (!relay || !isAwaited(relay))
      throw new PermanentError(
        `The workflow ${external.workflow} sent no result within ${external.minutes} minutes. Look at its run, or raise external.minutes.`,
      );
    await sleep(LOOK_MS, undefined, { signal });
  }
}
