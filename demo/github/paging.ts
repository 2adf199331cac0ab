import type { Context } from "hono";

/** The page of `all` that the request asks for, with a Link header when there is another. */
export function pageOf<T>(c: Context, all: T[], parameter: "page" | "cursor" = "page"): T[] {
  const size = Math.min(100, Number(c.req.query("per_page") ?? 30));
  const page = Number(c.req.query(parameter) ?? 1);
  if (page * size < all.length) {
    const next = new URL(c.req.url);
    next.searchParams.set(parameter, String(page + 1));
    c.header("link", `<${next}>; rel="next"`);
  }
  return all.slice((page - 1) * size, page * size);
}
