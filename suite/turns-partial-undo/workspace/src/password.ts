export interface Attempt {
  userName: string;
  password: string;
}

/** A message for each rule that the password breaks. */
export function problemsWith({ password }: Attempt): string[] {
  const problems: string[] = [];
  if (password.length < 8) problems.push("It is too short.");
  if (password.trim() !== password) problems.push("It starts or ends with a space.");
  return problems;
}
