import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Transcript } from "../../domain/transcript.ts";
import { SIDES, type Side } from "../../domain/trial.ts";
import { count, tokens } from "../figures.ts";
import {
  type Alignment,
  align,
  describeParting,
  type ShownStep,
  type StepPair,
  type StepPart,
} from "../page-data/alignment.ts";
import { Words } from "./prose.tsx";
import { useKeys } from "./route.ts";
import { StepText } from "./text.tsx";

/** Steps are drawn in groups, each when it first comes near the screen. */
const GROUP = 10;

const LABELS: Record<StepPart["kind"], string> = {
  prompt: "",
  message: "",
  reasoning: "Reasoning",
  call: "Calls",
  result: "Result",
};

export function Transcripts({ base, head }: Partial<Record<Side, Transcript>>): JSX.Element {
  const alignment = useMemo(() => align(base?.steps ?? [], head?.steps ?? []), [base, head]);
  const { pairs } = alignment;
  const parting = base && head ? alignment.parting : undefined;
  const [unfolded, setUnfolded] = useState(false);
  // What both sides share is folded, but for the task's prompt, so that the parting is on the first screen.
  const prompt = pairs.slice(0, parting ?? 0).findLastIndex((pair) => pair.base?.source === "user");
  const folded = unfolded || !parting ? 0 : parting - (prompt < 0 ? 0 : 1);
  const first = folded > 0 ? (parting ?? 0) : 0;
  const [current, jump] = useJumps(alignment, parting);
  const starts = Array.from({ length: Math.ceil(pairs.length / GROUP) }, (_, index) => index * GROUP);
  const rowOf = (index: number): JSX.Element | undefined => {
    const pair = pairs[index];
    return pair && <Pair key={index} pair={pair} index={index} parting={index === parting} />;
  };
  return (
    <section class="card transcript" aria-label="Transcripts">
      <div class="toolbar">
        <h2>Transcripts</h2>
        <span class="hint">
          {base && head && parting === undefined ? "No step differs." : count(pairs.length, "step")}
        </span>
        {parting !== undefined && (
          <>
            <button type="button" class="button" aria-keyshortcuts="p" onClick={() => jump(-1)}>
              Previous difference <kbd>p</kbd>
            </button>
            <button type="button" class="button" aria-keyshortcuts="n" onClick={() => jump(1)}>
              Next difference <kbd>n</kbd>
            </button>
          </>
        )}
        <button type="button" class="button" onClick={() => document.getElementById("outcome")?.scrollIntoView()}>
          Verifier and diff
        </button>
      </div>
      {folded > 0 && (
        <>
          {rowOf(prompt)}
          <button type="button" class="fold" onClick={() => setUnfolded(true)}>
            Show {count(folded, "earlier step")} that both sides share
          </button>
        </>
      )}
      {starts
        .filter((start) => start + GROUP > first)
        .map((start) => (
          <Group key={start} wanted={start <= first || (current >= start && current < start + GROUP)}>
            {() =>
              Array.from({ length: GROUP }, (_, offset) => start + offset)
                .filter((index) => index >= first)
                .map(rowOf)
            }
          </Group>
        ))}
    </section>
  );
}

/** Moves the focus from one differing pair to the next. */
function useJumps({ pairs }: Alignment, parting?: number): [current: number, jump: (direction: 1 | -1) => void] {
  const [at, setAt] = useState<{ index: number }>();
  const current = at?.index ?? parting ?? 0;
  const jump = (direction: 1 | -1): void => {
    const differs = (pair: StepPair, index: number): boolean =>
      pair.relation === "different" && (index - current) * direction > 0;
    const index = direction > 0 ? pairs.findIndex(differs) : pairs.findLastIndex(differs);
    setAt({ index: index < 0 ? current : index });
  };
  useKeys({ n: () => jump(1), p: () => jump(-1) });
  useEffect(() => {
    const step = at && document.getElementById(`step-${at.index}`);
    step?.scrollIntoView();
    step?.focus({ preventScroll: true });
  }, [at]);
  return [current, jump];
}

function Group({ wanted, children }: { wanted: boolean; children: () => (JSX.Element | undefined)[] }): JSX.Element {
  const [near, setNear] = useState(false);
  const holder = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (near || !holder.current) return;
    const observer = new IntersectionObserver(
      (entries) => entries.some((entry) => entry.isIntersecting) && setNear(true),
      {
        rootMargin: "1500px",
      },
    );
    observer.observe(holder.current);
    return () => observer.disconnect();
  }, [near]);
  return (
    <div ref={holder} class={near || wanted ? "group" : "group unseen"}>
      {(near || wanted) && children()}
    </div>
  );
}

function Pair({ pair, index, parting }: { pair: StepPair; index: number; parting: boolean }): JSX.Element {
  const { base, head, relation } = pair;
  return (
    <div id={`step-${index}`} class={`pair ${relation}${parting ? " parting" : ""}`} tabIndex={-1}>
      {parting && (
        <p class="parts">
          <strong>They part here.</strong> <Words line={describeParting(pair)} />
        </p>
      )}
      {relation === "same" ? (
        <StepView step={head} />
      ) : (
        <div class="sides">
          {SIDES.map((side) => (
            <StepView
              key={side}
              side={side}
              step={pair[side]}
              other={relation === "different" ? (side === "base" ? head : base) : undefined}
            />
          ))}
        </div>
      )}
    </div>
  );
}

function StepView({ step, other, side }: { step?: ShownStep; other?: ShownStep; side?: Side }): JSX.Element {
  if (!step) return <div class="step absent" />;
  const { number, source, parts, metrics, replayed } = step;
  const alike = (part: StepPart, among: StepPart[]): StepPart[] =>
    among.filter(({ kind, tool }) => kind === part.kind && tool === part.tool);
  const counterpart = (part: StepPart): string | undefined =>
    part.kind === "message" || part.kind === "reasoning"
      ? undefined
      : alike(part, other?.parts ?? [])[alike(part, parts).indexOf(part)]?.text;
  return (
    <article class={`step ${side ?? "both"}`}>
      <header>
        <b class="side">{side ?? "both"}</b> step {number} · {source === "agent" ? source : `${source} prompt`}
        {replayed && " · replayed"}
        {metrics && (
          <span>
            {tokens(metrics.prompt_tokens)} in
            {metrics.cached_tokens ? ` (${tokens(metrics.cached_tokens)} cached)` : ""},{" "}
            {tokens(metrics.completion_tokens)} out
          </span>
        )}
      </header>
      {parts.map((part, index) => (
        <div key={index} class={`part ${part.kind}`}>
          {LABELS[part.kind] && (
            <div class="label">
              {LABELS[part.kind]} {part.kind === "call" && <code>{part.tool}</code>}
            </div>
          )}
          <StepText text={part.text} other={counterpart(part)} />
        </div>
      ))}
    </article>
  );
}
