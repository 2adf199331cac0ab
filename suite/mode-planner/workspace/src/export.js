const COLUMNS = ["id", "full_name"];

const camelCase = (column) => column.replace(/_(\w)/g, (_, letter) => letter.toUpperCase());

export function customersToRows(customers) {
  return [COLUMNS, ...customers.map((customer) => COLUMNS.map((column) => customer[camelCase(column)]))];
}
