export { invoiceLines } from "./invoice.js";
export { money } from "./money.js";
export { reminder } from "./reminder.js";
