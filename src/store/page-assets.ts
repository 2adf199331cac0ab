import { readFile } from "node:fs/promises";
import type { Assets } from "../report/page-data/html.ts";

/** The browser code that `npm run build` bundled. The path is the same from src/ and from dist/. */
export async function readPageAssets(): Promise<Assets> {
  const read = (name: string): Promise<string> => readFile(new URL(`../../dist/page/${name}`, import.meta.url), "utf8");
  return { script: await read("script.js"), style: await read("style.css") };
}
