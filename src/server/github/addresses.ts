/** An Enterprise Server has its API under a path. github.com and ghe.com have it on a host of its own. */
export function webUrlOf(apiUrl: string): string {
  const { origin, pathname } = new URL(apiUrl);
  return pathname === "/" ? origin.replace("//api.", "//") : origin;
}

/** Who signs the identity tokens of workflow runs. */
export function actionsIssuerOf(apiUrl: string): string {
  const { origin, pathname, host } = new URL(apiUrl);
  if (pathname !== "/") return `${origin}/_services/token`;
  return host === "api.github.com"
    ? "https://token.actions.githubusercontent.com"
    : origin.replace("//api.", "//token.actions.");
}
