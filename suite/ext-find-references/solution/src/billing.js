import { notify as tell } from "./mail/index.js";

export function remind(invoice) {
  tell({ to: invoice.email, subject: "Reminder", body: `$${invoice.dollars} is due` });
}
