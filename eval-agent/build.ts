import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build, type Metafile, type Plugin, transform } from "esbuild";

const root = import.meta.dirname;
rmSync(join(root, "dist"), { recursive: true, force: true });

/** A licence comment is left out of the bundle but still counts towards its chunk's name, unless it goes beforehand. */
const withoutComments: Plugin = {
  name: "without-comments",
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      const options = { loader: "ts", sourcefile: path, legalComments: "none", minifyWhitespace: true } as const;
      return { contents: (await transform(readFileSync(path), options)).code };
    });
  },
};

/** The licence files of each package that has code in the bundle, with those of what it vendors. It holds no path. */
function noticesOf({ outputs }: Metafile): string {
  const bundled = Object.values(outputs).flatMap(({ inputs }) => Object.keys(inputs));
  const packages = new Map<string, Set<string>>();
  for (const file of bundled) {
    const [home] = /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file) ?? [];
    if (!home) continue;
    const folders = packages.get(home) ?? new Set();
    for (let folder = dirname(file); folder.startsWith(home); folder = dirname(folder)) folders.add(folder);
    packages.set(home, folders);
  }
  const notices = [...packages].map(([home, folders]) => {
    const { name, version, license } = JSON.parse(readFileSync(join(root, home, "package.json"), "utf8"));
    return [`==== ${name} ${version} (${license})`, ...[...folders].sort().flatMap(licencesIn)].join("\n\n");
  });
  return `${[...new Set(notices)].sort().join("\n\n")}\n`;
}

function licencesIn(folder: string): string[] {
  return readdirSync(join(root, folder))
    .filter((name) => /^(licen[cs]e|notice|copying)(-\w+)?(\.md|\.txt)?$/i.test(name))
    .sort()
    .map((name) => readFileSync(join(root, folder, name), "utf8").trim());
}

const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: ["src/cli.ts"],
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  mainFields: ["module", "main"],
  target: "node20.19",
  // Dropping whitespace drops every comment with it, so a comment cannot change the build's digest.
  // Identifiers stay as they are, which keeps stack traces readable.
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: "none",
  banner: {
    js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
  },
  plugins: [withoutComments],
  metafile: true,
  logLevel: "warning",
});
writeFileSync(join(root, "dist/THIRD-PARTY-NOTICES.txt"), noticesOf(metafile));
