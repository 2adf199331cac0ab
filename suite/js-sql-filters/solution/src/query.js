import { where } from "./where.js";

export function select(table, filters = {}, { limit } = {}) {
  const { clause, values } = where(filters);
  const text = `SELECT * FROM ${table}${clause}`;
  if (limit === undefined) return { text, values };
  return { text: `${text} LIMIT $${values.length + 1}`, values: [...values, limit] };
}

export function update(table, changes, filters) {
  const assignments = Object.keys(changes).map((column, index) => `${column} = $${index + 1}`);
  const { clause, values } = where(filters, assignments.length + 1);
  if (clause === "") throw new Error("An update needs a filter");
  return {
    text: `UPDATE ${table} SET ${assignments.join(", ")}${clause}`,
    values: [...Object.values(changes), ...values],
  };
}
