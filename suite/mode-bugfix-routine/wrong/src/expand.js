/** Replaces each $NAME with that variable's value, or with nothing. A doubled dollar stands for one. */
export function expand(value, variables) {
  return value.replace(/\$\$|\$([A-Za-z_]\w*)/g, (found, name) => (found === "$$" ? "$" : (variables[name] ?? "")));
}
