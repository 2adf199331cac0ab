/** The WHERE clause for `filters`, with its placeholders numbered from `first`. */
export function where(filters, first = 1) {
  const columns = Object.keys(filters);
  const conditions = columns.map((column, index) => `${column} = $${first + index}`);
  return {
    clause: conditions.length > 0 ? ` WHERE ${conditions.join(" AND ")}` : "",
    values: Object.values(filters),
  };
}
