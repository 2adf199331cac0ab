import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

function sourceLines(workspace) {
  const paths = readdirSync(join(workspace, "src"), { recursive: true }).filter((path) => path.endsWith(".js"));
  return paths.sort().flatMap((path) => {
    const lines = readFileSync(join(workspace, "src", path), "utf8").split("\n");
    return lines.map((text, index) => ({ place: `src/${path}:${index + 1}`, text }));
  });
}

export default [
  {
    name: "find_references",
    description: "List the lines that use a function, following the aliases that imports and exports give it.",
    inputSchema: {
      type: "object",
      properties: { symbol: { type: "string", pattern: "^\\w+$" } },
      required: ["symbol"],
    },
    readOnly: true,
    async invoke({ symbol }, { workspace }) {
      const lines = sourceLines(workspace);
      const aliases = lines.flatMap(({ text }) => [...text.matchAll(/(\w+) as (\w+)/g)]);
      const names = new Set([symbol]);
      for (const name of names) for (const [, from, to] of aliases) if (from === name) names.add(to);
      const used = new RegExp(`\\b(${[...names].join("|")})\\b`);
      return lines.flatMap(({ place, text }) => (used.test(text) ? [`${place}: ${text.trim()}`] : [])).join("\n");
    },
  },
];
