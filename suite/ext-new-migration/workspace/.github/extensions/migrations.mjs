import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export default [
  {
    name: "new_migration",
    description: "Create an empty SQL migration with the next free number, and register it.",
    inputSchema: { type: "object", properties: { name: { type: "string", pattern: "^[a-z_]+$" } }, required: ["name"] },
    async invoke({ name }, { workspace }) {
      const order = join(workspace, "migrations/order.txt");
      const last = Math.max(...readFileSync(order, "utf8").match(/\d{4}/g).map(Number));
      const file = `${String(last + 1).padStart(4, "0")}_${name}.sql`;
      writeFileSync(join(workspace, "migrations", file), "");
      appendFileSync(order, `${file}\n`);
      return `Created migrations/${file}. Write its SQL there.`;
    },
  },
];
