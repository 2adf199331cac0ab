/** Each reason's wording, once, for every output. */

import { describeEnding } from "../../domain/ending.ts";
import type { Fault } from "../../domain/trial.ts";
import type { Finding, LimitedFigure, Reason } from "../../domain/verdict.ts";
import { describeProblem } from "../../util/errors.ts";
import { type Block, code, type Line, line, log, names } from "../document.ts";
import { count, dollars, estimate, percent, roundPercent, tenths } from "../figures.ts";

/** Where a message is read: on a pull request, after `compare`, or after `judge`. It decides what can be done next. */
export type Reader = "pull" | "compare" | "judge";

export interface ReasonWording {
  /** Follows the verdict's name in a headline. It holds no outside text, since it is also a check's title. */
  gist: string;
  /** What the gist and the figures leave unsaid. */
  detail?: Line;
  /** Output that shows it. */
  evidence?: Block;
  /** What to do when this reason decided a verdict other than `pass`. */
  next?: Line;
}

type Of<Kind extends Reason["kind"]> = Extract<Reason, { kind: Kind }>;
type Context = { finding: Finding; reader: Reader };

const AGAIN: Record<Reader, Line> = {
  pull: line`comment ${code("/benchgate run")}`,
  compare: line`run ${code("benchgate compare")} again`,
  judge: line`run ${code("benchgate judge")} again`,
};

const AFTER_MENDING: Record<Reader, Line> = {
  ...AGAIN,
  pull: ["push"],
  compare: line`${AGAIN.compare} on a new commit`,
};

const INSPECT: Record<Reader, Line> = {
  pull: ["Open a failing task to see where head parts from base"],
  compare: line`Open a failing task in ${code("benchgate report")} to see where head parts from base`,
  judge: ["Read head's failed trials of the tasks that got worse"],
};

const FIGURES: Record<LimitedFigure, { noun: string; key: string }> = {
  cost: { noun: "cost", key: "gate.maxCostIncrease" },
  tokens: { noun: "token use", key: "gate.maxCostIncrease" },
  latency: { noun: "duration", key: "gate.maxLatencyIncrease" },
  "tool-calls": { noun: "tool calls", key: "gate.maxToolCallIncrease" },
};

const FAULT_MENDS: Record<Fault["kind"], Line> = {
  provider: ["Check the model provider's status, key and rate limit"],
  outage: ["Wait until the model provider is steady again"],
  replay: line`Set ${code("coupling.enabled")} to false`,
  judge: ["Check the judge model's provider, key and rate limit"],
  setup: line`Mend the task's ${code("setup")}`,
  sandbox: line`Run ${code("benchgate doctor")} where the trials run and mend what it finds`,
  "unmet-need": line`Install what the task ${code("needs")} where the trials run, or quarantine the task`,
  allowance: line`Raise ${code("budget.usd")} in the policy`,
  worker: ["Check the workers' logs"],
  recorded: ["Record the trials that ended in error again"],
};

export function wordingOf(reason: Reason, context: Context): ReasonWording {
  const { finding, reader } = context;
  switch (reason.kind) {
    case "within-tolerance":
      return { gist: "no regression found" };
    case "gain":
      return { gist: `the pass rate rose${byPoints(finding)}` };
    case "pass-rate-fell":
      return {
        gist: `the pass rate fell${byPoints(finding)}`,
        detail:
          (finding.passRate?.interval.high ?? -1) >= 0
            ? ["The test looks only for a fall, so it can block while the two-sided interval still reaches zero."]
            : undefined,
        next: mendTasks(context),
      };
    case "task-broken":
      return taskBroken(reason, context);
    case "over-limit":
      return overLimit(reason, context);
    case "bad-endings":
      return badEndings(reason, reader);
    case "too-little-evidence":
      return tooLittleEvidence(reason, reader);
    case "limit-in-doubt":
      return limitInDoubt(reason, reader);
    case "limit-unmeasured":
      return {
        gist: `${reason.side}'s ${FIGURES[reason.figure].noun} was not measured`,
        detail: line`No trial of ${reason.side} measured its ${FIGURES[reason.figure].noun}, so ${code(FIGURES[reason.figure].key)} was not applied.`,
      };
    case "cost-unknown":
      return {
        gist: `${reason.side}'s cost is not known`,
        detail: line`No price is known for ${reason.side}'s trials, so ${code("gate.maxCostIncrease")} was applied to tokens, which do not show a dearer model.`,
      };
    case "results-missing":
      return {
        gist: `${count(reason.tasks.length, "task")} could not be compared`,
        detail: line`A side has no result for ${names(reason.tasks)}. Such a task is left out of the figures, and taken at its worst for a pass.`,
        next: line`Record each of those tasks on both sides, or quarantine it, and ${AGAIN[reader]}.`,
      };
    case "critical-in-doubt":
      return {
        gist: "a critical task may be broken",
        detail: line`The policy marks ${names(reason.tasks)} as critical, and these trials neither clear head nor confirm a break.`,
        next: moreTrials(reader),
      };
    case "too-many-errors":
      return {
        gist: "too many trials ended in an error",
        detail: line`${count(finding.errors.base, "trial")} of base and ${String(finding.errors.head)} of head ended in a fault that was not the agent's, so they count neither way.`,
        evidence: reason.fault && log(reason.fault.message),
        next: mendFault(reason.fault, reader),
      };
    case "one-sided-errors":
      return {
        gist: "errors fell on one side",
        detail: line`${count(finding.errors.base, "trial")} of base and ${String(finding.errors.head)} of head ended in an error. Had they been failures the verdict would differ, so these trials cannot give one.`,
        evidence: reason.fault && log(reason.fault.message),
        next: line`See whether the change brings these errors on. If not: ${mendFault(reason.fault, reader)}`,
      };
    case "base-collapsed":
      return baseCollapsed(reason, reader);
    case "nothing-passes":
      return {
        gist: "neither side passes any task",
        detail: ["A suite that nothing passes cannot show a regression."],
        next:
          reader === "judge"
            ? line`Check the ${code("passed")} column of the trials.`
            : line`Read a trial's output in the report, then check ${code("agent.run")}, and the tasks with ${code("benchgate suite check")}.`,
      };
    case "stale-baseline":
      return {
        gist: "base's stored trials were stale",
        detail: line`Base passed ${percent(reason.stored)} in stored trials but ${percent(reason.fresh)} in fresh ones, so the stored trials were set aside. The model or its provider may have changed.`,
      };
    case "change-not-exercised":
      return {
        gist: "the suite never exercised this change",
        detail: [
          "Head made the same model calls as base in every trial, so no task shows what this change does. Add one that reaches it.",
        ],
      };
    case "same-build":
      return {
        gist: "the agent is unchanged",
        detail: ["Base and head build to the same bytes and run under the same conditions, so no trial was needed."],
      };
    case "build-failed":
      return {
        gist: `${reason.side} does not build`,
        detail: line`The end of ${reason.side}'s build log:`,
        evidence: log(reason.log),
        next:
          reason.side === "head"
            ? line`Mend the build and ${AFTER_MENDING[reader]}.`
            : mendBase(line`the build, or ${code("agent.build")},`, reader),
      };
    case "agent-did-not-start":
      return didNotStart(reason, reader);
    case "bad-policy":
      return {
        gist: `${reason.side}'s policy is unusable`,
        evidence: log(reason.problems.slice(0, 10).map(describeProblem).join("\n")),
        next:
          reason.side === "head"
            ? line`Mend ${code(reason.problems[0]?.file ?? "the policy")} and ${AFTER_MENDING[reader]}.`
            : mendBase([code(reason.problems[0]?.file ?? "the policy")], reader),
      };
    case "hosts-denied":
      return {
        gist: `${reason.side}'s build was denied the network`,
        detail: line`The build of ${reason.side} was denied ${names(reason.hosts)}, so it may be incomplete. The operator can allow a host with ${code("BENCHGATE_BUILD_HOSTS")}.`,
      };
    case "operator-cap":
      return {
        gist: "the operator's spending cap was reached",
        detail: line`The operator allows ${dollars(reason.usd)} ${{ pull: "for one pull request", repository: "for this repository", day: "a day" }[reason.cap]}.`,
        next: line`Ask the operator to raise the cap${reason.cap === "day" ? " or wait a day" : ""}, then ${reader === "pull" ? line`comment ${code("/benchgate more")}` : AGAIN[reader]}.`,
      };
    case "fault":
      return {
        gist: "the assessment could not finish",
        evidence: log(reason.message),
        next: line`${reader === "pull" ? "Ask the operator to mend this" : "Mend this"}, then ${AGAIN[reader]}. Finished trials are kept.`,
      };
  }
}

function byPoints({ passRate }: Finding): string {
  return passRate ? ` by ${tenths(Math.abs(passRate.change))} points` : "";
}

function mendFault(fault: Fault | undefined, reader: Reader): Line {
  return line`${FAULT_MENDS[fault?.kind ?? (reader === "judge" ? "recorded" : "worker")]}, then ${AGAIN[reader]}.`;
}

function baseCollapsed({ rate, stored, unanswered }: Of<"base-collapsed">, reader: Reader): ReasonWording {
  if (unanswered)
    return {
      gist: "base itself gets no answer",
      detail: [
        `In ${percent(unanswered)} of base's trials, its last call to the model was refused, broke off or came too late, and it failed. Those tasks cannot show what head would do, so they support no pass.`,
      ],
      next: line`Read the end of a failed trial's output. Lift the limit or fault at the provider, or quarantine the tasks that outgrow the model. Then ${AGAIN[reader]}.`,
    };
  const before = stored === undefined ? "" : `, where its stored trials passed ${percent(stored)}`;
  const lasting =
    stored === undefined
      ? ""
      : line` If the fall is lasting, the stored trials expire after ${code("gate.storedDays")}.`;
  return {
    gist: "base itself has collapsed",
    detail: [
      `Base passed only ${percent(rate)} of its trials${before}. Any head would look as good as that, so it supports no pass.`,
    ],
    next: line`Read base's failed trials, and fix the cause in the model's provider, the tasks or base. Then ${AGAIN[reader]}.${lasting}`,
  };
}

function badEndings({ base, head, certain, example }: Of<"bad-endings">, reader: Reader): ReasonWording {
  const shown = example && line` On ${code(example.task)} it ${describeEnding(example)}. The end of its output:`;
  return {
    gist: certain ? "head crashes, hangs or hits a limit more often" : "head may crash, hang or hit a limit more often",
    detail: line`The agent crashed, hung or hit a limit in ${percent(head)} of head's trials and ${percent(base)} of base's.${shown ?? ""}`,
    evidence: example && log(example.output),
    next: certain ? line`Make the agent end normally and ${AFTER_MENDING[reader]}.` : moreTrials(reader),
  };
}

function describeRise(increase: number | undefined): string {
  return increase === undefined ? "rose from zero" : `rose by ${percent(increase)}`;
}

function mendTasks({ reader }: Context): Line {
  return reader === "judge"
    ? line`${INSPECT.judge}, and mend the agent.`
    : line`${INSPECT[reader]}, mend it and ${AFTER_MENDING[reader]}.`;
}

function mendBase(what: Line, reader: Reader): Line {
  const mend = line`Mend ${what} on the base branch, then merge that branch into this one`;
  if (reader === "pull") return line`${mend}.`;
  return line`${mend} and ${AGAIN[reader]}. A mended policy needs no commit if you give it with ${code("--policy")}.`;
}

function taskBroken({ tasks, critical, blocks }: Of<"task-broken">, context: Context): ReasonWording {
  const marked = critical.length > 0 ? line` The policy marks ${names(critical)} as critical.` : "";
  return {
    gist: `${count(tasks.length, "task")} broke`,
    detail: line`Base reliably passes ${names(tasks)}, and head reliably fails ${tasks.length === 1 ? "it" : "them"}.${blocks ? marked : " That does not block an overall gain."}`,
    next: mendTasks(context),
  };
}

function overLimit({ figure, increase, limit }: Of<"over-limit">, { finding, reader }: Context): ReasonWording {
  const { noun, key } = FIGURES[figure];
  const choice = finding.verdict === "tradeoff" ? "Decide whether the gain is worth it. If not, bring" : "Bring";
  const raise = reader === "pull" ? "" : line`, or raise ${code(key)}`;
  return {
    gist: `${noun} ${describeRise(increase)}`,
    detail: line`The suite's ${noun} ${describeRise(increase)}, and ${code(key)} allows ${roundPercent(limit)}.`,
    next: line`${choice} the ${noun} down${raise}.`,
  };
}

function limitInDoubt({ figure, increase, limit }: Of<"limit-in-doubt">, reader: Reader): ReasonWording {
  const { noun, key } = FIGURES[figure];
  return {
    gist: `${noun} may be over the limit`,
    detail: line`The suite's ${noun} ${describeRise(increase)}, and ${code(key)} allows ${roundPercent(limit)}. These trials are too few to rule out chance.`,
    next: moreTrials(reader),
  };
}

function moreTrials(reader: Reader, budgetKey?: ReturnType<typeof code>): Line {
  const next: Record<Reader, Line> = {
    pull: line`Comment ${code("/benchgate more")} to continue the same test with more budget.`,
    compare: budgetKey
      ? line`Raise ${budgetKey} in the policy and ${AGAIN.compare}. Finished trials are kept.`
      : line`Raise or drop ${code("--repeats")} and ${AGAIN.compare}. Finished trials are kept.`,
    judge: line`Record more trials of both sides and ${AGAIN.judge}.`,
  };
  return next[reader];
}

function tooLittleEvidence({ ranOut, more }: Of<"too-little-evidence">, reader: Reader): ReasonWording {
  const budgetKey = ranOut && ranOut !== "repeats" ? code(`budget.${ranOut}`) : undefined;
  const cause = budgetKey ? line`${budgetKey} ran out before the trials could` : ["These trials are too few to"];
  return {
    gist: "too little evidence to decide",
    detail: line`${cause} show a regression or rule one out.${more ? ` Deciding would take ${estimate(more)} more.` : ""}`,
    next: moreTrials(reader, budgetKey),
  };
}

function didNotStart({ side, output, exitCode, model }: Of<"agent-did-not-start">, reader: Reader): ReasonWording {
  const ending = exitCode === undefined ? "ended" : `exited with ${exitCode}`;
  const mend = likelyMend(output, exitCode, model);
  const [never, none] = TURNED_DOWN.test(output) ? ["got no answer from", "answer from"] : ["never called", "call to"];
  return {
    gist: `${side}'s agent ${model ? `${never} the model` : "did not start"}`,
    detail: line`The agent of ${side} ${ending}${model ? line` with no ${none} ${code(model)}` : ""}. The end of its output:`,
    evidence: log(output),
    next: line`${mend} ${side === "head" ? line`Then ${AFTER_MENDING[reader]}.` : mendBase(["it"], reader)}`,
  };
}

const NO_SUCH_COMMAND = [126, 127];
const MISSING_MODULE = /cannot find (module|package)|MODULE_NOT_FOUND/i;
const OTHER_MODEL = /is not allowed, only .* Add it to access\.models/;
const TURNED_DOWN = /The (gateway refused|provider rejected) a request/;
const WANTS_KEY = /api[ _-]?key|log ?in|sign ?in|credential|unauthori[sz]ed/i;
const NO_NETWORK = /ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|fetch failed|connection error|resolve host/i;

export function likelyMend(output: string, exitCode: number | undefined, model: string | undefined): Line {
  const run = code("agent.run");
  const files = code("agent.files");
  if (NO_SUCH_COMMAND.includes(exitCode ?? 0))
    return line`Make ${run} name one of the package's bins, or a file under ${code("$BENCHGATE_AGENT_DIR")}.`;
  if (MISSING_MODULE.test(output))
    return line`A file is missing from the build: check the package's ${code("files")} and ${code("dependencies")}, and that ${run} finds its script under ${code("$BENCHGATE_AGENT_DIR")}.`;
  if (!model) return line`Check that ${run} starts the agent with no terminal and the prompt on standard input.`;
  if (OTHER_MODEL.test(output))
    return line`The agent asks for another model than the policy names. Change ${code("model")}, or have the agent read ${code("BENCHGATE_MODEL")}.`;
  if (TURNED_DOWN.test(output))
    return line`The agent reached the gateway, and its request was turned down. The end of its output says why.`;
  const provider = /^(anthropic|google|gemini)\//.exec(model)?.[1];
  const prefix = provider === "anthropic" ? "ANTHROPIC" : provider ? "GOOGLE_GEMINI" : "OPENAI";
  const baseUrl = code(`\${${prefix}_BASE_URL}`);
  if (NO_NETWORK.test(output) || WANTS_KEY.test(output))
    return line`The agent seems to ignore the provider's variables, and only the gateway can be reached: use ${files} to write a configuration that points it at ${baseUrl}.`;
  return line`Check that ${run} starts the agent with no terminal and the prompt on standard input. If it ignores the base-URL variable, use ${files} to write a configuration that points it at ${baseUrl}.`;
}
