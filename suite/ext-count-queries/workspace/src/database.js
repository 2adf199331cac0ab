export function openDatabase(tables) {
  const queries = [];
  return {
    queries,
    /** The rows whose `column` is one of `values`, in the table's order. */
    async where(table, column, values) {
      queries.push(`SELECT * FROM ${table} WHERE ${column} IN (${values.join(", ")})`);
      return tables[table].filter((row) => values.includes(row[column]));
    },
  };
}
