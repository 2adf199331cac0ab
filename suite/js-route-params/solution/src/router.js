import { compile } from "./pattern.js";

export class Router {
  #routes = [];

  add(route, handler) {
    this.#routes.push({ pattern: compile(route), handler });
    return this;
  }

  /** The first route that matches, as `{ handler, params }`, or null. */
  match(url) {
    const [path] = url.split("?");
    for (const { pattern, handler } of this.#routes) {
      const found = pattern.exec(path);
      const params = found && decoded(found.groups ?? {});
      if (params) return { handler, params };
    }
    return null;
  }
}

function decoded(groups) {
  const given = Object.entries(groups).filter(([, value]) => value !== undefined);
  try {
    return Object.fromEntries(given.map(([name, value]) => [name, decodeURIComponent(value)]));
  } catch {
    return null;
  }
}
