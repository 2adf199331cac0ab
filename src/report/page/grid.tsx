/** The table of tasks, with a square for each trial. */
import type { JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { SIDES, type Side } from "../../domain/trial.ts";
import { DEFAULT_TARGET } from "../../domain/verdict.ts";
import { count, meanScore, number, passes, points } from "../figures.ts";
import { type GridRow, rowKey } from "../page-data/grid.ts";
import type { PageTrial } from "../page-data/page.ts";
import { changeOf, MOVEMENTS, rateOf, taskQuery } from "../verdict/tasks.ts";
import { Badge, Card } from "./prose.tsx";
import { useKeys } from "./route.ts";

// Drawing only this much at first keeps a large suite quick to open. `npm run bench:report` times 500 tasks.
const FIRST_ROWS = 100;
const MAX_SQUARES = 30;

type Order = (a: GridRow, b: GridRow) => number;
/** A row with no value goes last, since no share is as large as 2. */
const by =
  (value: (row: GridRow) => number | undefined): Order =>
  (a, b) =>
    (value(a) ?? 2) - (value(b) ?? 2);
const rank = ({ movement = "unchanged" }: GridRow): number => MOVEMENTS.indexOf(movement);
const collator = new Intl.Collator("en", { numeric: true });

const ORDERS = {
  Task: (a, b) => collator.compare(a.name, b.name),
  Base: by((row) => rateOf(row.base)),
  Head: by((row) => rateOf(row.head)),
  Change: (a, b) => rank(a) - rank(b) || by(changeOf)(a, b),
} satisfies Record<string, Order>;

type SortColumn = keyof typeof ORDERS;

export function Grid({ rows, shown }: { rows: GridRow[]; shown: boolean }): JSX.Element {
  const [words, setWords] = useState("");
  const [movement, setMovement] = useState<string>();
  const [sort, setSort] = useState<{ column: SortColumn; reversed: boolean }>({ column: "Change", reversed: false });
  const [limit, setLimit] = useState(FIRST_ROWS);
  const search = useRef<HTMLInputElement>(null);
  useKeys(shown ? { "/": () => search.current?.focus() } : {});

  const kept = useMemo(() => {
    const wanted = words.trim().toLowerCase();
    const matches = (row: GridRow): boolean => `${row.name} ${noteOf(row)}`.toLowerCase().includes(wanted);
    const sorted = rows
      .filter((row) => (!movement || row.movement === movement) && matches(row))
      .sort(ORDERS[sort.column]);
    return sort.reversed ? sorted.reverse() : sorted;
  }, [rows, words, movement, sort]);
  const body = useMemo(() => kept.slice(0, limit).map((row) => <Row key={rowKey(row)} row={row} />), [kept, limit]);
  const tallies = MOVEMENTS.map((name) => ({ name, size: rows.filter((row) => row.movement === name).length }));

  return (
    <Card
      title="Tasks"
      hint={rows.some(hasUncounted) && "Every trial has a square. A fraction counts those that the verdict rests on."}
    >
      <div class="controls">
        <input
          ref={search}
          type="search"
          aria-label="Filter tasks"
          aria-keyshortcuts="/"
          placeholder="Filter by name or category"
          value={words}
          onInput={(event) => setWords(event.currentTarget.value)}
        />
        {[{ name: undefined, size: rows.length }, ...tallies.filter(({ size }) => size > 0)].map(({ name, size }) => (
          <button
            key={name}
            type="button"
            class="chip"
            aria-pressed={movement === name}
            onClick={() => setMovement(name)}
          >
            {name ?? "all"} <b>{number(size)}</b>
          </button>
        ))}
      </div>
      <table class="grid">
        <thead>
          <tr>
            {(Object.keys(ORDERS) as SortColumn[]).map((column) => (
              <th
                key={column}
                aria-sort={sort.column !== column ? undefined : sort.reversed ? "descending" : "ascending"}
              >
                <button
                  type="button"
                  onClick={() => setSort({ column, reversed: sort.column === column && !sort.reversed })}
                >
                  {column}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{body}</tbody>
      </table>
      <div class="controls">
        <span class="hint" role="status">
          {kept.length > limit ? `${number(limit)} of ${count(kept.length, "task")}` : count(kept.length, "task")}
        </span>
        {kept.length > limit && (
          <button type="button" class="button" onClick={() => setLimit(limit + 5 * FIRST_ROWS)}>
            Show more
          </button>
        )}
        <ul class="legend">
          {["passed", "failed", "error", "pending", "passed stored"].map((classes) => (
            <li key={classes}>
              <i class={`trial ${classes}`} /> {classes.split(" ").at(-1)}
            </li>
          ))}
        </ul>
      </div>
    </Card>
  );
}

function hasUncounted(row: GridRow): boolean {
  const counted = (side: Side): number => row[side].passed + row[side].failed + row[side].error;
  return SIDES.some((side) => row.trials[side].filter(({ result }) => result).length > counted(side));
}

export function noteOf({ target, category }: GridRow): string {
  return [target !== DEFAULT_TARGET && target, category].filter(Boolean).join(" · ");
}

function Row({ row }: { row: GridRow }): JSX.Element {
  const href = taskQuery(row.target, row.name);
  const change = changeOf(row);
  return (
    <tr>
      <th scope="row">
        <a href={href}>{row.name}</a> <span class="hint">{noteOf(row)}</span>
        {row.difference && (
          <div class="hint difference" title={row.difference}>
            First differed: {row.difference}
          </div>
        )}
      </th>
      {SIDES.map((side) => (
        <td key={side} data-label={side}>
          <Trials row={row} side={side} href={href} />
        </td>
      ))}
      <td>
        {row.movement && row.movement !== "unchanged" && <Badge status={row.movement} />}{" "}
        <span class="hint">{change ? points(change * 100) : ""}</span>
      </td>
    </tr>
  );
}

/** The squares are for the mouse. The keyboard reaches each trial on the task's page. */
function Trials({ row, side, href }: { row: GridRow; side: Side; href: string }): JSX.Element {
  const trials = row.trials[side];
  return (
    <div class="tally">
      <span class="hint fraction">{passes({ ...row[side], error: 0 })}</span>
      {row.score && (
        <span class="hint" title="Mean score">
          {meanScore(row.score[side])}
        </span>
      )}
      <span class="trials" aria-hidden="true">
        {trials.slice(0, MAX_SQUARES).map((trial) => (
          // biome-ignore lint/a11y/useAnchorContent: hidden from screen readers, which are given the fraction
          <a
            key={trial.id}
            class={trialClass(trial)}
            href={`${href}&${side}=${trial.id}`}
            title={trialTitle(trial)}
            tabIndex={-1}
          />
        ))}
        {trials.length > MAX_SQUARES && <span class="hint">+{trials.length - MAX_SQUARES}</span>}
      </span>
    </div>
  );
}

export function trialClass({ result, stored }: PageTrial): string {
  return `trial ${result?.outcome ?? "pending"}${stored ? " stored" : ""}`;
}

export function trialTitle({ id, result, stored }: PageTrial): string {
  return `${stored ? "Stored trial" : "Trial"} ${id}: ${result?.outcome ?? "not finished"}`;
}
