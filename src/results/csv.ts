import { Readable } from "node:stream";
import Papa from "papaparse";
import {
  type Column,
  columnName,
  FORMULA,
  MEASURE_COLUMNS,
  NOTE_COLUMNS,
  REQUIRED_COLUMNS,
  RowError,
  trialOf,
} from "./row.ts";
import { refuse, type TrialSink, textOf } from "./source.ts";

const DELIMITERS = [",", ";", "\t", "|"];
const MAX_TITLE_LINES = 50;
const MAX_ROW = 16 << 20;
const KNOWN = new Set<string>([...REQUIRED_COLUMNS, ...Object.keys(MEASURE_COLUMNS), ...NOTE_COLUMNS]);

interface Header {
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
  let [line, parsed] = [titleLines, 0];
  let cells: string[] = [];
  const cell = (column: Column): string | undefined => {
    const text = cells[positions.get(column) ?? cells.length];
    return text?.startsWith("'") && FORMULA.test(text) ? text.slice(1) : text;
  };
  const isBlank = (text: string): boolean => text.trim() === "";
  const readRow = (): void => {
    // Files that were joined end to end repeat their header.
    if (
      cells.every(isBlank) ||
      ((cell("passed")?.length ?? 0) > 5 && cells.every((text, at) => columnName(text) === names[at]))
    )
      return;
    if (cells.length > names.length && !cells.slice(names.length).every(isBlank))
      throw new RowError(
        `the row has ${cells.length} cells and the header ${names.length}; quote any cell that holds "${delimiter}"`,
      );
    take(trialOf(file, cell), []);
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
      step({ data, errors, meta }) {
        [cells, parsed] = [data, meta.cursor];
        line++;
        try {
          if (errors[0]) throw new RowError("a quote is not closed where it should be; double any quote inside a cell");
          readRow();
        } catch (error) {
          throw error instanceof RowError ? refuse(file, error.message, line) : error;
        }
        for (const text of data) if (text.includes("\n")) line += text.split("\n").length - 1;
      },
      complete: () => resolve(),
      error: reject,
    });
  }).finally(() => stream.destroy());
}

function headerOf(file: string, start: string): Header {
  let offset = 0;
  let nearest = { line: 0, lacking: [...REQUIRED_COLUMNS] };
  for (const [line, text] of start.split(/(?<=\n|\r(?!\n))/, MAX_TITLE_LINES).entries()) {
    for (const delimiter of DELIMITERS) {
      const names = (Papa.parse<string[]>(text.trimEnd(), { delimiter }).data[0] ?? []).map(columnName);
      const lacking = REQUIRED_COLUMNS.filter((column) => !names.includes(column));
      if (lacking.length < nearest.lacking.length) nearest = { line, lacking };
      if (lacking.length > 0) continue;
      const twice = names.find((name, index) => KNOWN.has(name) && names.indexOf(name) !== index);
      if (twice) refuse(file, `the header has two ${twice} columns; remove one`, line + 1);
      return { offset, line, delimiter, names };
    }
    offset += text.length;
  }
  const message = `the header lacks ${nearest.lacking.join(", ")}; a trials file needs the columns agent, task and passed`;
  return refuse(file, message, nearest.line + 1);
}
