/** Bundles the packer, so that a sandbox needs to see one file of Benchgate and none of its libraries. */
import { build } from "esbuild";

await build({
  entryPoints: ["src/worker/build/packer/main.ts"],
  outfile: "dist/packer.mjs",
  bundle: true,
  minify: true,
  platform: "node",
  format: "esm",
  target: "node20",
  // Its CommonJS libraries call `require`.
  banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
});
