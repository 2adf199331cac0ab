export { invoiceLines } from "./invoice.js";
export { formatMoney, money } from "./money.js";
export { reminder } from "./reminder.js";
