export interface Attempt {
  userName: string;
  password: string;
}

/** A message for each rule that the password breaks. */
export function problemsWith({ userName, password }: Attempt): string[] {
  const problems: string[] = [];
  if (password.length < 12) problems.push("It is too short.");
  if (password.toLowerCase().includes(userName)) problems.push("It contains your name.");
  if (password.trim() !== password) problems.push("It starts or ends with a space.");
  return problems;
}
