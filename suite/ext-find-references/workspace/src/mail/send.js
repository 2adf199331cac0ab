export const outbox = [];

export function sendMail(to, subject, body) {
  outbox.push({ to, subject, body });
}
