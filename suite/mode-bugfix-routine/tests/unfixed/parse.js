import { expand } from "./expand.js";

export function parse(text) {
  const variables = {};
  for (const line of text.split("\n")) {
    const [, name, value] = /^(\w+)=(.*)$/.exec(line.trim()) ?? [];
    if (name) variables[name] = expand(value, variables);
  }
  return variables;
}
