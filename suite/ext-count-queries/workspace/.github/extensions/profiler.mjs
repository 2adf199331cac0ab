import { execFileSync } from "node:child_process";

export default [
  {
    name: "profile_page",
    description: "Render the orders page on sample data, and list the queries that it made.",
    inputSchema: { type: "object", properties: {} },
    readOnly: true,
    async invoke(_, { workspace }) {
      return execFileSync(process.execPath, ["scripts/profile.js"], { cwd: workspace, encoding: "utf8" });
    },
  },
];
