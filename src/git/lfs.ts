import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import { writeAtomically } from "../util/atomic-write.ts";
import { digestOf } from "../util/digest.ts";
import { CommitError } from "../util/errors.ts";
import type { FileEntry } from "../util/files.ts";
import { type GitRepository, git } from "./repository.ts";

const POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d+)\r?\n$/;
const MAX_POINTER_BYTES = 1024;
const MEDIA_TYPE = "application/vnd.git-lfs+json";
/** GitHub's limit for one request. */
const BATCH = 100;
const TIMEOUT_MS = 15 * 60_000;

const downloadSchema = z.object({ href: z.string(), header: z.record(z.string(), z.string()).optional() });
const answerSchema = z.object({
  objects: z.array(z.object({ oid: z.string(), actions: z.object({ download: downloadSchema }).partial().optional() })),
});

interface Pointer {
  path: string;
  oid: string;
  size: number;
  file: string;
}

/** `files`, with what each pointer stands for in its place. Those may come to `room` bytes. */
export async function withLargeFiles(
  repository: GitRepository,
  files: FileEntry[],
  room: number,
): Promise<FileEntry[]> {
  const common = await git(repository.dir, ["rev-parse", "--path-format=absolute", "--git-common-dir"]);
  const pointers = files.flatMap(({ path, kind, content }): Pointer[] => {
    const [, oid, size] = (kind !== "symlink" && POINTER.exec(content.toString("utf8", 0, MAX_POINTER_BYTES))) || [];
    if (!oid) return [];
    const file = join(common.toString().trim(), "lfs/objects", oid.slice(0, 2), oid.slice(2, 4), oid);
    return [{ path, oid, size: Number(size), file }];
  });
  if (pointers.reduce((sum, { size }) => sum + size, 0) > room)
    throw new CommitError("The commit and its LFS files hold more than the limit of 2 GB.");

  const missing = pointers.filter(({ file }) => !existsSync(file));
  for (let at = 0; at < missing.length; at += BATCH) await download(repository, missing.slice(at, at + BATCH));
  const contents = new Map<string, Buffer>();
  for (const pointer of pointers) contents.set(pointer.path, checked(pointer, await readFile(pointer.file)));
  return files.map((file) => ({ ...file, content: contents.get(file.path) ?? file.content }));
}

async function download({ remote }: GitRepository, pointers: Pointer[]): Promise<void> {
  if (!remote)
    throw new CommitError(`The LFS file ${pointers[0]?.path} is not in this clone. Run \`git lfs fetch --all\`.`);
  const { url, token } = await remote();
  const answer = await request(`${url.replace(/(\.git)?\/?$/, ".git")}/info/lfs/objects/batch`, {
    method: "POST",
    headers: {
      accept: MEDIA_TYPE,
      "content-type": MEDIA_TYPE,
      ...(token && { authorization: `Basic ${btoa(`x-access-token:${token}`)}` }),
    },
    body: JSON.stringify({ operation: "download", objects: pointers.map(({ oid, size }) => ({ oid, size })) }),
  });
  const { objects } = answerSchema.parse(await answer.json());
  for (const pointer of pointers) {
    const action = objects.find(({ oid }) => oid === pointer.oid)?.actions?.download;
    if (!action)
      throw new CommitError(`The LFS file ${pointer.path} is not on the server. Run \`git lfs push --all\`.`);
    const content = Buffer.from(await (await request(action.href, { headers: action.header })).arrayBuffer());
    if (digestOf(content) !== pointer.oid) throw new Error(`The LFS server sent other bytes for ${pointer.path}`);
    await writeAtomically(dirname(pointer.file), checked(pointer, content), () => pointer.file);
  }
}

/** A pointer that understates its size would get past the limit. */
function checked({ path, size }: Pointer, content: Buffer): Buffer {
  if (content.length !== size) throw new CommitError(`The LFS pointer ${path} gives a wrong size.`);
  return content;
}

async function request(url: string, init: RequestInit): Promise<Response> {
  const answer = await fetch(url, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!answer.ok) throw new Error(`The LFS server answered ${answer.status}`);
  return answer;
}
