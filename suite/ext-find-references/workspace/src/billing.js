import { notify as tell } from "./mail/index.js";

export function remind(invoice) {
  tell(invoice.email, "Reminder", `$${invoice.dollars} is due`);
}
