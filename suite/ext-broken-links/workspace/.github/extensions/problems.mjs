import { readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";

const anchorOf = (heading) =>
  heading
    .toLowerCase()
    .replace(/[^\w ]/g, "")
    .trim()
    .replaceAll(" ", "-");

export default [
  {
    name: "get_problems",
    description: "List what the Problems panel shows: links in docs/ that lead to no page or heading.",
    inputSchema: { type: "object", properties: {} },
    readOnly: true,
    async invoke(_, { workspace }) {
      const paths = readdirSync(join(workspace, "docs"), { recursive: true }).filter((path) => path.endsWith(".md"));
      const pages = paths.sort().map((path) => [`docs/${path}`, readFileSync(join(workspace, "docs", path), "utf8")]);
      const targets = pages.flatMap(([path, text]) => [
        path,
        ...(text.match(/^#.*/gm) ?? []).map((heading) => `${path}#${anchorOf(heading)}`),
      ]);
      const problems = pages.flatMap(([path, text]) =>
        [...text.matchAll(/\]\(([^)]+)\)/g)]
          .filter(([, link]) => !targets.includes(posix.join(posix.dirname(path), link)))
          .map(([, link]) => `${path}: broken link ${link}`),
      );
      return problems.join("\n") || "No problems.";
    },
  },
];
