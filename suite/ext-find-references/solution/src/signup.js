import { sendMail } from "./mail/send.js";

export function welcome(user) {
  sendMail({ to: user.email, subject: "Welcome", body: `Hello, ${user.name}` });
}
