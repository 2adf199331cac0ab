/** Gathers what a pull request's check depends on. Nothing here writes, so the sweep can ask as well. */
import type { CheckFacts, Uncertain } from "../../domain/check.ts";
import { DEFAULT_PULL_RULES, type PullRules } from "../../domain/policy/pull-rules.ts";
import type { AnsweredCommand, CommandKind, Pull } from "../../domain/pull.ts";
import { commandsOn } from "../../store/pulls/commands.ts";
import { earlierVerdict, readPullRecord } from "../../store/pulls/pulls.ts";
import { digestOfValue } from "../../util/digest.ts";
import type { RepositoryApi } from "../github/access.ts";
import { readHasPolicy, readTip } from "../github/reads.ts";
import { createMemo } from "../memo.ts";
import type { Parts } from "../parts.ts";
import type { DiffQuery } from "./build-diffs.ts";
import type { PullChange } from "./commits.ts";

const APPROVING: CommandKind[] = ["label", "approve", "run", "more"];
const STARTING_OR_STOPPING: CommandKind[] = ["label", "rerun", "run", "more", "cancel"];

/** Reads each branch's commit once. */
export type Tips = (branch: string) => Promise<string>;

export function tipsOf(api: RepositoryApi): Tips {
  const tips = createMemo<string>(1000);
  return (branch) => tips(branch, () => readTip(api, branch));
}

/** The default branch's commit, if it has a policy. */
export async function examCommitOf(
  { hasPolicy }: Parts,
  api: RepositoryApi,
  { repository, defaultBranch }: Pick<Pull, "repository" | "defaultBranch">,
  tips: Tips,
): Promise<string | undefined> {
  const tip = await tips(defaultBranch);
  return (await hasPolicy(`${repository} ${tip}`, () => readHasPolicy(api, tip))) ? tip : undefined;
}

/** What the commits say of a pull request. With no policy, none is read. */
export interface CommitFacts extends PullChange {
  rules: PullRules;
  commits?: { base: string; exam: string; examDigest: string };
  /** What the builds must answer, where the change is `uncertain`. */
  question?: DiffQuery;
}

/** `pinnedBase` is a merge group's parent, which stays its base as the groups ahead of it merge. */
export async function readingOf(
  { commits }: Parts,
  { repository, head, baseBranch }: Pull,
  { exam, tips, pinnedBase }: { exam?: string; tips: Tips; pinnedBase?: string },
): Promise<CommitFacts> {
  if (!exam) return { policy: { kind: "absent" }, gated: [], rules: DEFAULT_PULL_RULES };
  const base = await commits.mergeBase(repository, pinnedBase ?? (await tips(baseBranch)), head);
  const examAt = await commits.examAt(repository, exam);
  const change = await commits.changeOf(repository, examAt, base, head);
  const asked = change.uncertain && { repository, head, base, ...change.uncertain.inputs };
  // The key leaves out the exam's commit, or each push to the default branch would ask anew for every pull request.
  const question = asked && { key: digestOfValue(asked), request: { ...asked, exam } };
  return { ...change, rules: examAt.rules, commits: { base, exam, examDigest: examAt.digest }, question };
}

export interface PullSnapshot {
  pull: Pull;
  reading: CommitFacts;
  facts: CheckFacts;
  /** The granted and the refused commands on its head, oldest first. */
  commands: AnsweredCommand[];
}

export async function sceneOf(parts: Parts, pull: Pull, reading: CommitFacts): Promise<PullSnapshot> {
  const { db, assessor } = parts;
  const { repository, head } = pull;
  const { policy, gated, edit, commits } = reading;
  const pair = commits && { repository, head, base: commits.base };
  const commands = await commandsOn(db, repository, head);
  const granted = commands.filter(({ answer }) => answer === "granted");
  const last = granted.findLast(({ kind }) => STARTING_OR_STOPPING.includes(kind));
  const uncertain = await uncertainOf(parts, pull, reading);
  const facts: CheckFacts = {
    policy,
    gated,
    uncertain,
    edit,
    wavedThrough: false,
    acceptance: acceptanceAmong(granted, commits?.base),
    latest: pair && (await assessor.latest(pair)),
    earlier: pair && (await earlierVerdict(db, pair)),
    cancelledBy: last?.kind === "cancel" ? last.by : undefined,
    labelled: pull.labelled,
    draft: pull.draft,
    approved: !pull.fork || granted.some(({ kind }) => APPROVING.includes(kind)),
    ...(pull.group && (await groupFacts(parts, pull, reading, uncertain))),
  };
  return { pull, reading, facts, commands };
}

async function uncertainOf(
  { db }: Parts,
  pull: Pull,
  { uncertain, question }: CommitFacts,
): Promise<Uncertain | undefined> {
  if (!uncertain) return undefined;
  const builds = (await readPullRecord(db, pull))?.builds;
  return { paths: uncertain.paths, diff: builds?.key === question?.key ? builds?.diff : undefined };
}

function acceptanceAmong(commands: AnsweredCommand[], mergeBase: string | undefined): CheckFacts["acceptance"] {
  const found = commands.find(
    ({ kind, answer, base }) => kind === "accept" && answer === "granted" && base === mergeBase,
  );
  return found && { by: found.by, reason: found.reason };
}

/** A group is its last pull request on top of those ahead, so that one's acceptance covers it, or it could never merge. */
async function groupFacts(
  { db }: Parts,
  { repository, number }: Pull,
  reading: CommitFacts,
  { diff }: Partial<Uncertain> = {},
): Promise<Partial<CheckFacts>> {
  const own = await readPullRecord(db, { repository, number });
  return {
    wavedThrough: reading.policy.kind !== "ok" || reading.rules.mergeQueue === "pass",
    // Nobody can label a group, so it is assessed wherever a pull request would be asked for the label.
    labelled: reading.gated.length > 0 || (diff !== undefined && diff.kind !== "same"),
    acceptance: own && acceptanceAmong(await commandsOn(db, repository, own.head), own.base),
    edit: undefined,
  };
}
