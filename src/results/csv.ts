/** A trials file in CSV, as a spreadsheet may save it: with any usual delimiter, and title lines above the header. */
import { Readable } from "node:stream";
import Papa from "papaparse";
import { refuse } from "../util/text.ts";
import {
  atLine,
  type Column,
  columnName,
  FORMULA,
  OPTIONAL_COLUMNS,
  REQUIRED_COLUMNS,
  RESULT_COLUMNS,
  RowError,
  trialOf,
} from "./row.ts";
import { type TrialSink, textOf } from "./source.ts";

const DELIMITERS = [",", ";", "\t", "|"];
/** How far down the header is looked for. */
const MAX_TITLE_LINES = 50;
/** A quote that is never closed would otherwise make the parser buffer the rest of the file. */
const MAX_ROW = 16 * 2 ** 20;
const KNOWN = new Set<string>([...REQUIRED_COLUMNS, ...RESULT_COLUMNS, ...OPTIONAL_COLUMNS]);

interface CsvHeader {
  /** The characters and lines before it. */
  offset: number;
  line: number;
  delimiter: string;
  names: string[];
}

/** `start` is the first part of the file's text. */
export async function readCsv(file: string, start: string, take: TrialSink): Promise<void> {
  const { offset, line: titleLines, delimiter, names } = headerOf(file, start);
  const positions = new Map(names.map((name, index) => [name, index]));
  // Together they are no number, so neither is taken for the score.
  const hasTwoScores = names.indexOf("score") !== names.lastIndexOf("score");
  let [line, parsed] = [titleLines, 0];
  const isBlank = (text: string): boolean => text.trim() === "";
  const readRow = ({ data: cells, errors }: Papa.ParseStepResult<string[]>): void => {
    if (errors[0]) throw new RowError("a quote is not closed where it should be; double any quote inside a cell");
    const cell = (column: Column): string | undefined => unescaped(cells[positions.get(column) ?? cells.length]);
    // Files that were joined end to end repeat their header. The length is only a quick first test.
    const isHeader = cell("task")?.trim().length === 4 && cells.every((text, at) => columnName(text) === names[at]);
    if (isHeader || cells.every(isBlank)) return;
    if (cells.length > names.length && !cells.slice(names.length).every(isBlank))
      throw new RowError(
        `the row has ${cells.length} cells and the header ${names.length}; quote any cell that holds "${delimiter}"`,
      );
    const scores = hasTwoScores ? cells.filter((_, at) => names[at] === "score") : cell("score");
    take(trialOf(file, line, (column) => (column === "score" ? scores : cell(column))));
  };

  async function* body(): AsyncGenerator<string> {
    let [skip, given] = [offset, 0];
    for await (const text of textOf(file)) {
      if (given - parsed > MAX_ROW)
        refuse(file, "a row is over 16 MB; look for a quote that is never closed", line + 1);
      yield text.slice(skip);
      given += text.length - skip;
      skip = 0;
    }
  }

  const stream = Readable.from(body(), { highWaterMark: 1 });
  await new Promise<void>((resolve, reject) => {
    Papa.parse<string[]>(stream, {
      delimiter,
      newline: start.includes("\n") ? "\n" : "\r",
      step(row) {
        parsed = row.meta.cursor;
        line++;
        atLine(file, line, () => readRow(row));
        for (const text of row.data) if (text.includes("\n")) line += text.split("\n").length - 1;
      },
      complete: () => resolve(),
      error: reject,
    });
  }).finally(() => stream.destroy());
}

/** Removes the apostrophe that keeps a spreadsheet from running a cell as a formula. */
function unescaped(text: string | undefined): string | undefined {
  return text?.startsWith("'") && FORMULA.test(text) ? text.slice(1) : text;
}

function lackingFrom(names: string[]): Column[] {
  const lacking = REQUIRED_COLUMNS.filter((column) => !names.includes(column));
  return RESULT_COLUMNS.some((column) => names.includes(column)) ? lacking : [...lacking, "passed"];
}

function headerOf(file: string, start: string): CsvHeader {
  let offset = 0;
  let nearest = { line: 0, lacking: lackingFrom([]) };
  for (const [line, text] of start.split(/(?<=\n|\r(?!\n))/, MAX_TITLE_LINES).entries()) {
    for (const delimiter of DELIMITERS) {
      const names = (Papa.parse<string[]>(text.trimEnd(), { delimiter }).data[0] ?? []).map(columnName);
      const lacking = lackingFrom(names);
      if (lacking.length < nearest.lacking.length) nearest = { line, lacking };
      if (lacking.length > 0) continue;
      const isNeededOnce = (name: string): boolean =>
        KNOWN.has(name) && !(name === "score" && names.includes("passed"));
      const twice = names.find((name, index) => isNeededOnce(name) && names.indexOf(name) !== index);
      if (twice) refuse(file, `the header has two ${twice} columns; remove one`, line + 1);
      return { offset, line, delimiter, names };
    }
    offset += text.length;
  }
  const message = `the header lacks ${nearest.lacking.join(", ")}; a trials file needs the columns agent, task, and passed or score`;
  return refuse(file, message, nearest.line + 1);
}
