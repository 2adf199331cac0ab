/** Compiles a route such as "/users/:id" to a regular expression with one named group a parameter. */
export function compile(route) {
  const source = route.split("/").slice(1).map(segmentSource).join("");
  return new RegExp(`^${source}$`);
}

function segmentSource(segment) {
  if (!segment.startsWith(":")) return `/${segment.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}`;
  if (segment.endsWith("?")) return `(?:/(?<${segment.slice(1, -1)}>[^/]+))?`;
  return `/(?<${segment.slice(1)}>[^/]+)`;
}
