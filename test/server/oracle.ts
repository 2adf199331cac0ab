/**
 * The check table of docs/checks.md, for a small fixed family of commits. It shares no code with the server, reads
 * neither git nor the server's records, and knows only GitHub's state, the verdicts given and what people asked for.
 */
import { POLICY, policy, project } from "./fixtures.ts";

const MANIFEST = "agent/package.json";

/**
 * Each commit's parent and changes. `exam` is what its policy is, where that differs from its parent's. `builds` is how
 * its build compares with its parent's, where only building can tell.
 */
export const FAMILY = {
  root: { files: project(), exam: "blocking" },
  tidied: { parent: "root", files: { "NOTES.md": "1" } },
  advisory: { parent: "root", files: policy("mode: advisory"), exam: "advisory" },
  automatic: { parent: "root", files: policy("autoLabel: true"), exam: "automatic" },
  broken: { parent: "root", files: policy("budgte: 1"), exam: "unusable" },
  bare: { parent: "root", files: { [POLICY]: null }, exam: "absent" },
  agent: { parent: "root", files: { "agent/main.js": "2" } },
  agentAgain: { parent: "agent", files: { "agent/main.js": "3" } },
  docsOnAgent: { parent: "agent", files: { "README.md": "2" } },
  docs: { parent: "root", files: { "README.md": "3" } },
  weaker: { parent: "root", files: { "suite/two": null } },
  versioned: { parent: "root", files: { [MANIFEST]: '{"name":"agent","version":"2.0.0"}' }, builds: "same" },
  weakerVersioned: { parent: "versioned", files: { "suite/two": null }, builds: "same" },
  retyped: { parent: "root", files: { [MANIFEST]: '{"name":"agent","type":"module"}' }, builds: "different" },
  fix: { parent: "broken", files: policy("budget: { usd: 5 }"), exam: "blocking" },
};

const lineage = (name) => (name ? [name, ...lineage(FAMILY[name].parent)] : []);
const examOf = (name) => FAMILY[name].exam ?? examOf(FAMILY[name].parent);

export const mergeBaseOf = (head, tip) => lineage(head).find((name) => lineage(tip).includes(name));

function changedSince(base, head) {
  const own = lineage(head).slice(0, lineage(head).indexOf(base));
  return own.flatMap((name) => Object.keys(FAMILY[name].files));
}

/** What people have decided. Each list holds heads, but `accepted`, which holds "head base". */
export const UNDECIDED = { approved: [], cancelled: [], accepted: [] };

/**
 * The row for one open PR: `{ head, base, labelled, draft, fork }`. `verdicts` maps "head base" to the last verdict
 * given, and `retried` holds those pairs that are being assessed again at someone's request. `diffs` maps a pair to
 * what comparing its builds last gave.
 */
export function rowOf(pull, { main, verdicts, retried, diffs }, { approved, cancelled, accepted }) {
  const exam = examOf(main);
  const pair = `${pull.head} ${pull.base}`;
  const changed = changedSince(pull.base, pull.head);
  const weakens = changed.some((path) => path.startsWith("suite/"));
  const waitsForWriter = pull.fork && !approved.includes(pull.head);
  const runs = pull.labelled && !pull.draft && !waitsForWriter && !cancelled.includes(pull.head);

  if (exam === "absent") return "no policy";
  if (accepted.includes(pair)) return "accepted";
  if (exam === "unusable") return pull.head === "fix" && pull.base === "broken" ? "fixes" : "unusable";
  if (runs && retried.includes(pair)) return "running";
  if (verdicts.has(pair)) return verdicts.get(pair) === "pass" && weakens ? "weakens" : verdicts.get(pair);
  if (cancelled.includes(pull.head)) return "cancelled";
  if (pull.labelled) return runs ? "running" : "waiting";
  const asking = (row) => (exam === "automatic" && !pull.fork && !pull.draft ? "should have been labelled" : row);
  if (changed.includes("agent/main.js")) return asking("needs label");
  if (!changed.includes(MANIFEST)) return weakens ? "weakens" : "not needed";
  if (waitsForWriter) return "may not be built";
  if (!diffs.has(pair)) return "comparing";
  if (diffs.get(pair) !== "same") return asking(`builds ${diffs.get(pair)}`);
  return weakens ? "weakens" : "builds same";
}

/** The rows of a PR with no label and no verdict, less one that weakens the exam. */
export const UNLABELLED = [
  "needs label",
  "not needed",
  "may not be built",
  "comparing",
  "builds same",
  "builds different",
  "builds no-worker",
];

export const ACCEPTABLE = ["regression", "tradeoff", "inconclusive", "error", "unusable", "weakens"];

const CONCLUSIONS = {
  "no policy": "none",
  accepted: "success",
  fixes: "success",
  pass: "success",
  "not needed": "success",
  "builds same": "success",
  running: "in_progress",
  comparing: "in_progress",
  regression: "failure",
  "should have been labelled": "impossible",
};

const WORST_FIRST = ["impossible", "failure", "action_required", "in_progress", "neutral", "success", "none"];

/** What the check says on a commit that is the head of PRs with these rows. */
export function conclusionFor(rows, main) {
  const all = rows
    .map((row) => CONCLUSIONS[row] ?? "action_required")
    .map((each) => (examOf(main) === "advisory" && ["failure", "action_required"].includes(each) ? "neutral" : each));
  return WORST_FIRST.find((conclusion) => all.includes(conclusion));
}
