export const PASSWORD_HINT: string = "Use at least 8 characters.";
