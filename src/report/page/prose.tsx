/** Draws the report's documents. Every string becomes a text node. */
import type { ComponentChildren, JSX } from "preact";
import type { Block, Line, Span, Table } from "../document.ts";

export function Words({ line }: { line: Line }): JSX.Element {
  return <>{line.map(spanOf)}</>;
}

function spanOf(span: Span): ComponentChildren {
  if (typeof span === "string") return span;
  if ("strong" in span) return <strong>{span.strong}</strong>;
  return "code" in span ? <code>{span.code}</code> : <a href={span.href}>{span.link}</a>;
}

export function Explanation({ blocks }: { blocks: Block[] }): JSX.Element {
  return <>{blocks.map(blockOf)}</>;
}

function blockOf(block: Block): ComponentChildren {
  if (block.kind === "log") return <pre class="log">{block.text}</pre>;
  if (block.kind === "table") return <PlainTable table={block} />;
  return (
    "line" in block && (
      <p>
        <Words line={block.line} />
      </p>
    )
  );
}

function PlainTable({ table: { columns, rows } }: { table: Table }): JSX.Element {
  const look = (column: number): string | undefined => (columns[column]?.numeric ? "number" : undefined);
  return (
    <div class="plain">
      <table>
        <thead>
          <tr>
            {columns.map(({ title }, column) => (
              <th key={column} class={look(column)}>
                {spanOf(title)}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells, row) => (
            <tr key={row}>
              {cells.map((cell, column) => (
                <td key={column} class={look(column)}>
                  <Words line={cell} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Card(props: { title: string; hint?: ComponentChildren; children: ComponentChildren }): JSX.Element {
  return (
    <section class="card" aria-label={props.title}>
      <h2>{props.title}</h2>
      {props.hint && <p class="hint">{props.hint}</p>}
      {props.children}
    </section>
  );
}

export function Badge({ status }: { status: string }): JSX.Element {
  return <span class={`badge ${status}`}>{status}</span>;
}

export function Stat({ label, value, note }: { label: string; value: string; note?: string }): JSX.Element {
  return (
    <div class="stat">
      <dt>{label}</dt>
      <dd>
        <b>{value}</b>
        {note && <span>{note}</span>}
      </dd>
    </div>
  );
}

const DATE = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

export function Time({ at }: { at: number }): JSX.Element {
  return <time dateTime={new Date(at).toISOString()}>{DATE.format(at)}</time>;
}
