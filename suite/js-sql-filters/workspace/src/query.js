import { where } from "./where.js";

export function select(table, filters = {}, { limit } = {}) {
  const { clause, values } = where(filters);
  const text = `SELECT * FROM ${table}${clause}`;
  if (limit === undefined) return { text, values };
  return { text: `${text} LIMIT $${Object.keys(filters).length + 1}`, values: [...values, limit] };
}

export function update(table, changes, filters) {
  if (Object.keys(filters).length === 0) throw new Error("An update needs a filter");
  const assignments = Object.keys(changes).map((column, index) => `${column} = $${index + 1}`);
  const { clause, values } = where(filters, assignments.length + 1);
  return {
    text: `UPDATE ${table} SET ${assignments.join(", ")}${clause}`,
    values: [...Object.values(changes), ...values],
  };
}
