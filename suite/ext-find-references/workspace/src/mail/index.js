export { outbox, sendMail as notify } from "./send.js";
