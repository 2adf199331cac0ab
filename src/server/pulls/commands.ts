/**
 * Who may do what. A command is carried out before its answer is saved, and each step is safe to repeat, so a crash
 * in between neither loses nor doubles it.
 */
import { isOutdated } from "../../domain/assessment.ts";
import { checkStateOf, type Decided, isAcceptable, isDecided, mayRun } from "../../domain/check.ts";
import { hasRole, type Role } from "../../domain/policy/pull-rules.ts";
import { type CommandAnswer, LABEL, type Pull, type PullCommand } from "../../domain/pull.ts";
import { answerCommand } from "../../store/pulls/commands.ts";
import { markOffBranch, saveEarlierVerdict } from "../../store/pulls/pulls.ts";
import type { RepositoryApi } from "../github/access.ts";
import { readRole } from "../github/reads.ts";
import type { Parts } from "../parts.ts";
import type { PullSnapshot } from "./facts.ts";

/** An open pull request, and since when (by GitHub's clock) it is known to have this head. */
export interface Setting {
  scene: PullSnapshot;
  since: number;
}

export async function obey(parts: Parts, api: RepositoryApi, command: PullCommand, setting?: Setting): Promise<void> {
  const role = await readRole(api, command.by);
  const answer = await answerTo(parts, api, { command, role, setting });
  const { pull, reading } = setting?.scene ?? {};
  await answerCommand(parts.db, { head: pull?.head, base: reading?.commits?.base, ...command, answer });
  if (answer !== "ignored") {
    const { repository, number, kind, by } = command;
    parts.log.info({ repository, pull: number, command: kind, by, answer }, "answered a command");
  }
}

async function answerTo(
  parts: Parts,
  api: RepositoryApi,
  { command, role, setting }: { command: PullCommand; role?: Role; setting?: Setting },
): Promise<CommandAnswer> {
  const { kind } = command;
  // These name their commit, and hold for it whatever has become of the pull request.
  if (kind === "label" || kind === "approve") return hasRole(role, "write") ? "granted" : "ignored";
  if (!setting || !hasRole(role, "triage")) return "ignored";
  if (!hasRole(role, "write")) return "needs-write";
  if (kind === "unknown") return "unknown-command";
  if (!isAboutThisCommit(command, setting)) return kind === "rerun" ? "ignored" : "commit-changed";

  const { scene } = setting;
  const state = checkStateOf(scene.facts);
  if (kind === "cancel") return state.kind === "running" ? "granted" : "nothing-to-cancel";
  if (kind === "accept") {
    if (!hasRole(role, scene.reading.rules.acceptRole)) return "needs-accept-role";
    if (!isAcceptable(state)) return "nothing-to-accept";
    return command.reason === "" ? "needs-reason" : "granted";
  }
  if (kind !== "rerun") return run(parts, api, kind, scene);
  if (mayRun({ ...scene.facts, cancelledBy: undefined })) await run(parts, api, "run", scene);
  return "granted";
}

/** A comment counts only if it was written after Benchgate knew of the head, so a late one cannot reach a newer push. */
function isAboutThisCommit({ head, base, at }: PullCommand, { scene, since }: Setting): boolean {
  if (!head) return at > since;
  return head === scene.pull.head && (!base || base === scene.reading.commits?.base);
}

async function run(
  parts: Parts,
  api: RepositoryApi,
  kind: "run" | "more",
  scene: PullSnapshot,
): Promise<CommandAnswer> {
  const { pull, facts } = scene;
  if (facts.policy.kind !== "ok") return "no-usable-policy";
  if (pull.draft) return "draft";
  const state = checkStateOf(facts);
  if (state.kind === "accepted") return "already-decided";
  const decided = state.kind === "verdict" || state.kind === "held" ? state.assessment : undefined;
  if (kind === "more" && decided?.verdict.verdict !== "inconclusive") return "not-inconclusive";
  if (kind === "run" && decided && !(await mayChange(parts, decided, scene))) return "already-decided";

  await label(api, pull);
  if (!decided) return "granted";
  // Kept, so that stopping the new attempt cannot clear the block.
  await saveEarlierVerdict(parts.db, decided);
  const continued = kind === "more" && isDecided(facts.latest) && (await parts.assessor.more(decided.id));
  if (!continued) await startAssessment(parts, scene);
  return "granted";
}

/** Whether assessing again could end otherwise without being a second roll of the same dice. */
async function mayChange({ commits }: Parts, decided: Decided, { reading }: PullSnapshot): Promise<boolean> {
  const { repository, exam, verdict } = decided;
  const untried = verdict.verdict !== "pass" && verdict.trials.run + verdict.trials.stored === 0;
  if (verdict.verdict === "error" || untried || isOutdated(decided)) return true;
  return (await commits.examAt(repository, exam)).digest !== reading.commits?.examDigest;
}

/** Also marks `pull` as labelled, since the API may be slow to. */
export async function label({ client, at }: RepositoryApi, pull: Pull): Promise<void> {
  if (!pull.labelled) await client.issues.addLabels({ ...at, issue_number: pull.number, labels: [LABEL] });
  pull.labelled = true;
}

export async function startAssessment({ db, assessor, log }: Parts, { pull, reading }: PullSnapshot): Promise<void> {
  if (!reading.commits) return;
  const { repository, number, head, fork, group } = pull;
  const { base, exam } = reading.commits;
  const { id } = await assessor.start({ repository, head, base, exam, pull: group ? undefined : { number, fork } });
  if (group || pull.baseBranch !== pull.defaultBranch) await markOffBranch(db, repository, id);
  log.info({ repository, pull: number, head, base, assessment: id }, "started an assessment");
}
