/** A made-up suite of tasks with one to four edits. A fifth also add a file, at a random step, which takes `create_file`. */

type Files = Record<string, string>;

export function makeSuite(tasks: number, random: () => number): Files {
  const made = Array.from({ length: tasks }, (_, number) =>
    within(`suite/task-${number}`, makeTask(number, number < tasks / 5, random)),
  );
  return Object.assign({}, ...made);
}

function within(folder: string, files: Files): Files {
  return Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));
}

function makeTask(number: number, addsFile: boolean, random: () => number): Files {
  const below = (limit: number): number => Math.floor(random() * limit);
  const paths = Array.from({ length: 1 + below(4) }, (_, index) => `part-${2 * index + 1}.js`);
  const filler = "// The rates are kept in one table.\n".repeat(2 + below(28));
  const files = (rateOf: (path: string) => number): Files =>
    Object.fromEntries(paths.map((path) => [path, `${filler}export const rate = scaled(${rateOf(path)});\n`]));
  const added = addsFile ? { [`part-${2 * below(paths.length + 1)}.js`]: "export const unit = 100;\n" } : {};
  const slip = paths[below(paths.length)];
  const solution = { ...files(() => 2), ...added };
  const assertions = Object.entries(solution).map(([file, contains]) => ({ file, contains }));
  return {
    "task.yml": JSON.stringify({ prompt: `Raise the rates of table ${number} to two.`, assertions }),
    ...within(
      "workspace",
      files(() => 1),
    ),
    ...within("solution", solution),
    ...within("wrong", { ...files((path) => (path === slip ? 3 : 2)), ...added }),
  };
}
