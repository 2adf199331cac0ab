export function salutation({ fullName }) {
  return `Dear ${fullName},`;
}
