/** Reads YAML that a person wrote, and explains its mistakes in plain words. */
import { closest, distance } from "fastest-levenshtein";
import { type Document, isAlias, isMap, isNode, isScalar, LineCounter, parseDocument, visit } from "yaml";
import { z } from "zod";
import { InputError, messageOf, type Problem } from "./errors.ts";
import { decodeConfig, refuse } from "./text.ts";
import { valueFor } from "./yaml-text.ts";

const QUOTE = "put the whole value in quotes";

const SYNTAX_FIXES: Record<string, string> = {
  BAD_SCALAR_START: QUOTE,
  BLOCK_AS_IMPLICIT_KEY: `check the indentation, and if a value holds ": ", ${QUOTE}`,
  DUPLICATE_KEY: "keep one of them",
  NON_STRING_KEY: `if a key or a value starts with * or {{, ${QUOTE}`,
  TAB_AS_INDENT: "indent with spaces",
};

const SHAPES: Record<string, string> = {
  array: "a list, such as [a, b]",
  boolean: "true or false",
  int: "a whole number",
  number: "a number, with no unit or quotes",
  record: 'lines of "name: value"',
  string: "text, in quotes",
};

type Path = PropertyKey[];
type Complaint = { path: Path; message: string };

/** Throws an InputError that gives the line of each problem and how to fix it. */
export function readYaml<Schema extends z.ZodType>(file: string, bytes: Uint8Array, schema: Schema): z.output<Schema> {
  const lines = new LineCounter();
  // YAML allows a lone CR to end a line, and the parser does not.
  const text = decodeConfig(file, bytes).replace(/\r\n?/g, "\n");
  const document = parseDocument(text, { lineCounter: lines, prettyErrors: false, stringKeys: true });
  const at = (offset: number, message: string): Problem => ({ file, line: lines.linePos(offset).line, message });
  const [syntax] = document.errors;
  if (syntax) {
    const fix = SYNTAX_FIXES[syntax.code];
    throw new InputError([at(syntax.pos[0], `not valid YAML in UTF-8: ${syntax.message}${fix ? `; ${fix}` : ""}`)]);
  }
  const stray = strayOffset(document);
  if (stray !== undefined)
    throw new InputError([at(stray, `a leading * or ! has a special meaning in YAML; ${QUOTE}`)]);

  let value: unknown;
  try {
    value = valueFor(schema, document);
  } catch (error) {
    refuse(file, messageOf(error));
  }
  const parsed = schema.safeParse(value, { error: explain, reportInput: true });
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues
    .flatMap((issue) => complaintsOf(issue, []))
    .map(({ path, message }) => at(offsetOf(document, path), `${path.length ? `${path.join(".")}: ` : ""}${message}`));
  throw new InputError(problems.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)));
}

/** Where a pattern such as `*.ts`, or a command such as `! grep`, was read as an alias or a tag, and lost its start. */
function strayOffset(document: Document): number | undefined {
  const anchors = new Set<string | undefined>();
  let offset: number | undefined;
  visit(document, {
    Node(_, node) {
      if (isAlias(node) ? !anchors.has(node.source) : node.tag?.startsWith("!")) offset ??= node.range?.[0];
      anchors.add(node.anchor);
    },
  });
  return offset;
}

/** For unknown keys this gives the known ones, which `complaintsOf` turns into a suggestion for each. */
function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "unrecognized_keys" && issue.inst instanceof z.ZodObject)
    return Object.keys(issue.inst.shape).join(", ");
  if (issue.code === "invalid_value") return `write ${issue.values.join(" or ")}`;
  if (issue.code !== "invalid_type") return undefined;
  if (issue.input === undefined) return "is missing; add it";
  if (issue.input === null) return "is empty; give it a value, or remove it";
  if (issue.inst instanceof z.ZodObject) return `write keys under it, from ${Object.keys(issue.inst.shape).join(", ")}`;
  return SHAPES[issue.expected] && `write ${SHAPES[issue.expected]}`;
}

function complaintsOf(issue: z.core.$ZodIssue, parent: Path): Complaint[] {
  const path = [...parent, ...issue.path];
  if (issue.code === "unrecognized_keys")
    return issue.keys.map((key) => ({ path: [...path, key], message: unknownKey(key, issue.message.split(", ")) }));
  if (issue.code === "invalid_key") return issue.issues.flatMap((inner) => complaintsOf(inner, path));
  if (issue.code === "invalid_union") {
    // The branch that was meant is the one that got past the value's type.
    const meant = issue.errors.find((branch) => branch.some((e) => e.path.length || e.code === "unrecognized_keys"));
    if (meant) return meant.flatMap((inner) => complaintsOf(inner, path));
    return [{ path, message: [...new Set(issue.errors.map(([first]) => first?.message))].join(", or ") }];
  }
  return [{ path, message: issue.message }];
}

function unknownKey(key: string, known: string[]): string {
  // It counts as a typing mistake if at most two letters, or a third of them, differ.
  const near = closest(key.toLowerCase(), known);
  return distance(key.toLowerCase(), near.toLowerCase()) <= Math.max(2, key.length / 3)
    ? `unknown key; did you mean "${near}"?`
    : `unknown key; remove it, or use one of ${known.join(", ")}`;
}

/** Where the key at `path` is written, or its nearest parent that is. */
function offsetOf(document: Document, path: Path): number {
  if (path.length === 0) return 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key
    : document.getIn(path, true);
  return isNode(node) && node.range ? node.range[0] : offsetOf(document, path.slice(0, -1));
}
