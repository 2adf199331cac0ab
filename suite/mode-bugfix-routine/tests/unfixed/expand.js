/** Replaces each $NAME with that variable's value, or with nothing. */
export function expand(value, variables) {
  return value.replace(/\$([A-Za-z_]\w*)/g, (_, name) => variables[name] ?? "");
}
