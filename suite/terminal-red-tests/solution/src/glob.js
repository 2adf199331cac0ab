export function toRegExp(pattern) {
  const start = pattern.includes("/") ? "^" : "(?:^|/)";
  const source = pattern.split("*").map(literal).join("[^/]*");
  return new RegExp(`${start}${source}/|${start}${source}$`);
}

function literal(text) {
  return text.replace(/[\\^$.+?()[\]{}|]/g, "\\$&");
}
