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
      if (found) return { handler, params: { ...found.groups } };
    }
    return null;
  }
}
