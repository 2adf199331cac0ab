/** The WHERE clause for `filters`, with its placeholders numbered from `first`. */
export function where(filters, first = 1) {
  const values = [];
  const placeholder = (value) => `$${first + values.push(value) - 1}`;
  const conditions = Object.entries(filters)
    .filter(([, value]) => value !== undefined)
    .map(([column, value]) => {
      if (value === null) return `${column} IS NULL`;
      if (!Array.isArray(value)) return `${column} = ${placeholder(value)}`;
      return value.length > 0 ? `${column} IN (${value.map(placeholder).join(", ")})` : "FALSE";
    });
  return {
    clause: conditions.length > 0 ? ` WHERE ${conditions.join(" AND ")}` : "",
    values,
  };
}
