import fc from "fast-check";
import { expect, it } from "vitest";
import { ancestryOf } from "../../src/git/ancestry.ts";
import { branchHistory } from "../../src/trials/branch-history.ts";

/** `graph` gives each commit's parents, as in "c:b m:c,h". A commit builds to its own name unless a `key` is given. */
function historyAt(tip, graph, known, key = tip) {
  const all = new Map(graph.split(" ").map((entry) => [entry.split(":")[0], entry.split(":")[1]?.split(",") ?? []]));
  const reached = new Set([tip]);
  for (const commit of reached) for (const parent of all.get(commit) ?? []) reached.add(parent);
  const ancestry = ancestryOf(tip, new Map([...reached].map((commit) => [commit, all.get(commit) ?? []])));
  const { keys, since } = branchHistory(base(tip, { key }), known, ancestry);
  return { keys: keys.sort().join(" "), since };
}
const base = (commit, rest = {}) => ({ commit, key: commit, conditions: "same", ...rest });
const head = (commit, mergeBase, rest = {}) => base(commit, { mergeBase, ...rest });

it("has earlier bases and merged heads, and nothing unmerged, later or under other conditions", () => {
  const known = [base("a"), head("h", "a"), head("open", "a"), base("b", { conditions: "other" }), base("later")];
  expect(historyAt("m", "b:a h:a open:a m:b,h later:m", known).keys).toBe("a h");
});

it.each([
  ["a merge commit", "h1:a h2:h1 m:a,h2"],
  ["a merge commit, after the branch was merged into it", "b:a h1:a h2:h1,b m:b,h2"],
  ["a fast-forward", "h1:a h2:h1 m:h2"],
])("leaves out a PR's earlier head, and the change that it showed, under %s", (_, graph) => {
  expect(historyAt("m", graph, [base("a"), head("h1", "a", { startsAt: 1 }), head("h2", "a")]).keys).toBe("a h2");
});

it("knows a squash by GitHub's word, or by a later base that builds alike", () => {
  const graph = "h:a s:a t:s";
  expect(historyAt("t", graph, [head("h", "a")]).keys).toBe("");
  expect(historyAt("t", graph, [head("h", "a", { mergedAs: "s" })]).keys).toBe("h");
  expect(historyAt("a", graph, [head("h", "a", { mergedAs: "s" })]).keys).toBe("");
  const changed = [base("a"), head("h", "a", { startsAt: 1 })];
  expect(historyAt("s", graph, changed, "h").keys).toBe("");
  expect(historyAt("t", graph, [...changed, base("s", { key: "h" })]).keys).toBe("h");
});

it("does not take an unmerged revert for merged because it builds as an earlier commit did", () => {
  const known = [base("a"), base("b"), head("revert", "b", { key: "a", startsAt: 1 })];
  expect(historyAt("c", "b:a c:b revert:b", known).keys).toBe("a b");
});

it("starts anew at a merged change, which a PR that branched off earlier lacks", () => {
  const graph = "b:a change:b early:b s1:b s2:s1 next:s2 s3:s2";
  const known = [
    base("a"),
    base("b"),
    head("change", "b", { mergedAs: "s1", startsAt: 1 }),
    head("early", "b", { mergedAs: "s2" }),
    base("s2"),
    head("next", "s2", { mergedAs: "s3" }),
  ];
  expect(historyAt("s3", graph, known)).toEqual({ keys: "change next s2", since: 0 });
  expect(historyAt("b", graph, known).keys).toBe("a");
});

it("keeps neither of two changes that were tried apart, and heeds a change under other conditions", () => {
  const [one, two] = [head("one", "a", { startsAt: 1 }), head("two", "a", { startsAt: 2 })];
  const graph = "one:a two:a m:a,one n:m,two";
  expect(historyAt("n", graph, [base("a"), one, two]).keys).toBe("");
  expect(historyAt("m", graph, [base("a"), { ...one, conditions: "other" }]).keys).toBe("");
});

it("starts anew from a base whose history was stale, for that base and those after it", () => {
  const known = [base("z"), base("a"), base("b", { startsAt: 70 }), head("h", "b")];
  const graph = "a:z b:a h:b m:b,h";
  expect(historyAt("m", graph, known)).toEqual({ keys: "b h", since: 70 });
  expect(historyAt("b", graph, known)).toEqual({ keys: "", since: 70 });
  expect(historyAt("a", graph, known)).toEqual({ keys: "z", since: 0 });
});

it("holds, for any order of squashes, just the merged heads that contain every merged change", () => {
  const pulls = fc.array(fc.record({ behind: fc.nat(3), merged: fc.boolean(), changes: fc.boolean() }));
  const check = (all) => {
    const [graph, known] = [["c0"], []];
    let tip = 0;
    for (const [number, { behind, merged, changes }] of all.entries()) {
      const from = Math.max(0, tip - behind);
      if (merged) graph.push(`c${tip + 1}:c${tip++}`);
      const fate = { mergedAs: merged ? `c${tip}` : undefined, startsAt: changes ? 1 : undefined };
      known.push({ ...head(`h${number}`, `c${from}`, fate), from, at: tip });
    }
    const merged = known.filter(({ mergedAs }) => mergedAs);
    const wanted = merged.filter((pull) => merged.every((it) => !it.startsAt || it === pull || it.at <= pull.from));
    const keys = wanted.map(({ key }) => key).sort();
    expect(historyAt(`c${tip}`, graph.join(" "), known).keys).toBe(keys.join(" "));
  };
  fc.assert(fc.property(pulls, check), { seed: 1 });
});
