import { sendMail } from "./mail/send.js";

export function welcome(user) {
  sendMail(user.email, "Welcome", `Hello, ${user.name}`);
}
