/** Bundles the pages' browser code into dist/page, from where every page takes its one script and one style sheet. */
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

await build({
  absWorkingDir: fileURLToPath(new URL("..", import.meta.url)),
  entryPoints: { script: "src/report/page/main.tsx", style: "src/report/page/style/main.css" },
  outdir: "dist/page",
  bundle: true,
  minify: true,
  format: "iife",
  target: ["chrome123", "firefox128", "safari17.5"],
});
