import { z } from "zod";
import { InputError, messageOf } from "../util/errors.ts";

const texts = z.record(z.string(), z.string()).optional().catch(undefined);
const list = z.array(z.string());

/** Old packages hold all sorts of things in these fields, and npm ignores what it cannot use. */
const manifestSchema = z.looseObject({
  name: z.string().optional().catch(undefined),
  version: z.string().optional().catch(undefined),
  packageManager: z.string().optional().catch(undefined),
  bin: z.union([z.string(), texts]).optional().catch(undefined),
  files: list.optional().catch(undefined),
  scripts: texts,
  dependencies: texts,
  devDependencies: texts,
  optionalDependencies: texts,
  peerDependencies: texts,
  peerDependenciesMeta: z.record(z.string(), z.looseObject({})).optional().catch(undefined),
  publishConfig: z.looseObject({}).optional().catch(undefined),
  workspaces: z
    .union([list, z.looseObject({ packages: list }).transform(({ packages }) => packages)])
    .optional()
    .catch(undefined),
});

/** A `package.json`. */
export type Manifest = z.infer<typeof manifestSchema>;

/** What npm runs when it installs a package from a registry. */
export const INSTALL_SCRIPTS: string[] = ["preinstall", "install", "postinstall"];

export function readManifest(file: string, bytes: Uint8Array): Manifest {
  try {
    const written = JSON.parse(new TextDecoder().decode(bytes));
    // The checked fields are laid over what was written, so that the keys keep their order.
    return { ...written, ...manifestSchema.parse(written) };
  } catch (error) {
    const message = error instanceof SyntaxError ? `not valid JSON: ${messageOf(error)}` : "is not a JSON object";
    throw new InputError([{ file, message }]);
  }
}

export interface Stamp {
  name: string;
  version: string;
}

/** Sets the name and the version, and puts them first whether or not the manifest had them. */
export function stamped(manifest: Manifest, stamp: Stamp): Manifest & Stamp {
  return Object.assign({ ...stamp }, manifest, stamp);
}

export function manifestBytes(manifest: Manifest): Buffer {
  return Buffer.from(`${JSON.stringify(manifest, null, 2)}\n`);
}

/** Each command's name, and its file. */
export function binsOf({ name, bin }: Manifest): Record<string, string> {
  if (typeof bin !== "string") return bin ?? {};
  return name ? { [name.replace(/^@.*\//, "")]: bin } : {};
}
