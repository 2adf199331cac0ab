export const PASSWORD_HINT: string = "Use at least 12 characters.";
