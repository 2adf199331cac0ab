/** Reads the patches that models write: OpenAI's format, with what they commonly get wrong, and unified diffs. */

export interface PatchLine {
  kind: "keep" | "remove" | "add";
  text: string;
  /** The line as written, marker and all. Models often leave out a context line's leading space. */
  raw: string;
}

export interface Hunk {
  /** Lines such as a function's heading, each inside the one before, under which the hunk lies. */
  anchors: string[];
  lines: PatchLine[];
  atEnd: boolean;
  /** Whether the file is to end with no line break, where a unified diff says so. */
  unended?: boolean;
}

export interface FileChange {
  action: "add" | "update" | "delete";
  path: string;
  moveTo?: string;
  hunks: Hunk[];
  /** The text of a new file. */
  content?: string;
}

const FILE = /^\*{3} ?(add|update|delete) file: *(.+?)(?: \*{3})?\s*$/i;
const MOVE = /^\*{3} ?move to: *(.+?)\s*$/i;
const BEGIN = /^\*{3} ?begin patch[\s*]*$/i;
const END = /^\*{3} ?end patch[\s*]*$/i;
const END_OF_FILE = /^\*{3} ?end of file[\s*]*$/i;
const DIFF_HEADING = /^(diff --git |index \w+\.\.|(new|deleted) file mode |similarity index )/;
/** What "\ No newline at end of file" says of the result, by the line that it follows. */
const UNENDED_AFTER = { keep: undefined, remove: false, add: true };

export function parsePatch(patch: string): FileChange[] {
  const sections: { action: FileChange["action"]; path: string; body: string[] }[] = [];
  let body: string[] | undefined;
  for (const line of patchLines(patch)) {
    const [, action, path] = FILE.exec(line) ?? [];
    if (action && path) {
      body = [];
      sections.push({ action: action.toLowerCase() as FileChange["action"], path, body });
    } else if (END.test(line) || BEGIN.test(line)) body = undefined;
    else if (body) body.push(line);
    else if (/^(@@|[-+]\S)/.test(line)) throw new Error(`This line of the patch belongs to no file: ${line}`);
  }
  if (sections.length === 0) throw new Error('The patch names no file. Start each with "*** Update File: path".');
  return sections.map(({ action, path, body }) => {
    if (action === "update") return { action, path, ...updateOf(path, body) };
    return { action, path, hunks: [], content: contentOf(path, action === "add" ? body : []) };
  });
}

function patchLines(patch: string): string[] {
  // A first line that was copied from a file brings its byte-order mark along, which is no part of the line.
  const lines = patch
    .replace(/^([-+ ]?)\uFEFF/gm, "$1")
    .replace(/^\s*\n|\n\s*$/g, "")
    .split(/\r?\n|\r$/);
  if (/^```/.test(lines[0] ?? "") && lines.at(-1)?.trim() === "```") lines.pop();
  if (/^\+\*{3} End Patch$/.test(lines.at(-1) ?? "")) lines.pop();
  return lines.some((line) => FILE.test(line)) ? lines : fromUnifiedDiff(lines);
}

function fromUnifiedDiff(lines: string[]): string[] {
  const startsFile = (at: number): boolean =>
    Boolean(lines[at]?.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ") && lines[at + 2]?.startsWith("@@"));
  const pathAt = (at: number): string => (lines[at] as string).replace(/^\S+ (?:[ab]\/)?|\t.*$/g, "");
  return lines.flatMap((line, at) => {
    if (DIFF_HEADING.test(line) || startsFile(at - 1)) return [];
    if (line.startsWith("rename from ")) return line.replace("rename from", "*** Update File:");
    if (line.startsWith("rename to ")) return line.replace("rename to", "*** Move to:");
    if (!startsFile(at)) return line;
    if (lines.includes(`rename to ${pathAt(at + 1)}`)) return [];
    if (pathAt(at) === "/dev/null") return `*** Add File: ${pathAt(at + 1)}`;
    return pathAt(at + 1) === "/dev/null" ? `*** Delete File: ${pathAt(at)}` : `*** Update File: ${pathAt(at + 1)}`;
  });
}

function withoutBlankEnd(lines: string[]): string[] {
  return lines.slice(0, lines.findLastIndex((line) => line !== "") + 1);
}

/** A new file has a plus on every line that is not blank, or on none. A mixture could be read two ways. */
function contentOf(path: string, body: string[]): string {
  const lines = withoutBlankEnd(
    body.filter(
      (line, at) =>
        !(at === 0 && line.startsWith("@@")) && !END_OF_FILE.test(line) && !line.startsWith("\\ No newline"),
    ),
  );
  const marked = lines.find(Boolean)?.startsWith("+");
  const stray = marked && lines.find((line) => line && !line.startsWith("+"));
  if (stray) throw new Error(`Start every line of the new file ${path} with "+". This one lacks it: ${stray}`);
  return lines.map((line) => `${marked ? line.slice(1) : line}\n`).join("");
}

function updateOf(path: string, body: string[]): Pick<FileChange, "hunks" | "moveTo"> {
  const moveTo = MOVE.exec(body[0] ?? "")?.[1];
  const rest = body.slice(moveTo ? 1 : 0);
  const hasDiffHeading = rest[0]?.startsWith("--- ") && rest[1]?.startsWith("+++ ") && rest[2]?.startsWith("@@");
  const hunks: Hunk[] = [{ anchors: [], lines: [], atEnd: false }];
  for (const raw of rest.slice(hasDiffHeading ? 2 : 0)) {
    if (raw.startsWith("@@") && hunks.at(-1)?.lines.length) hunks.push({ anchors: [], lines: [], atEnd: false });
    const hunk = hunks.at(-1) as Hunk;
    if (raw.startsWith("@@")) hunk.anchors.push(raw.replace(/^@@(\s*-\d[\d,]* \+[\d,]+ @@)?|@@\s*$/g, "").trim());
    else if (END_OF_FILE.test(raw)) hunk.atEnd = true;
    else if (raw.startsWith("\\ No newline")) hunk.unended = UNENDED_AFTER[hunk.lines.at(-1)?.kind ?? "keep"];
    else if (raw || hunk.lines.length > 0) hunk.lines.push(lineOf(raw));
  }
  for (const { lines } of hunks) while (lines.at(-1)?.raw === "") lines.pop();
  if (!moveTo && !hunks.some(({ lines }) => lines.some(({ kind }) => kind !== "keep"))) {
    throw new Error(`The patch changes nothing in ${path}. Mark lines with "-" and "+".`);
  }
  return { moveTo, hunks: hunks.filter(({ lines }) => lines.length > 0) };
}

function lineOf(raw: string): PatchLine {
  if (raw.startsWith("+")) return { kind: "add", text: raw.slice(1), raw };
  if (raw.startsWith("-")) return { kind: "remove", text: raw.slice(1), raw };
  return { kind: "keep", text: raw.replace(/^ /, ""), raw };
}
