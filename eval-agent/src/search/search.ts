/** Ranks entries for a query by keywords, fused with embeddings where there is an endpoint. */
import MiniSearch from "minisearch";
import { stemmer } from "stemmer";
import { messageOf } from "../errors.ts";
import type { AgentSettings } from "../settings.ts";
import type { TurnIo } from "../turn.ts";

/** The keywords' share of the score, chosen and not fitted. They mostly help with rare names that embeddings blur. */
const KEYWORD_WEIGHT = 0.2;
/** With more entries than this, only a shortlist is indexed and embedded. That trades some recall for speed. */
const MAX_RANKED = 2000;
const SHORTLIST = 300;
const STOP_WORDS = new Set(
  `a about all also am an and any are as at be been but by can could did do does for from had has have he her his how i
  if in into is it its me my need of on or our please s she should so some t than that the their them then there these
  they this those to us want was we were what when where which who why will with would you your`.split(/\s+/),
);

interface SearchEntry {
  name: string;
  text: string;
}

type SearchContext = Pick<TurnIo, "signal" | "emit"> & { settings: AgentSettings };

/** Returns a function from a query to the entries that fit it, best first. */
export function searchIn<E extends SearchEntry>(entries: E[], context: SearchContext): (query: string) => Promise<E[]> {
  if (entries.length > MAX_RANKED) return (query) => searchIn(shortlist(entries, query), context)(query);
  const index = new MiniSearch({ fields: ["name", "text"], tokenize: wordsOf, processTerm: cachedStemmer() });
  index.addAll(entries.map(({ name, text }, id) => ({ id, name, text })));
  const embedder = context.settings.embeddingsUrl
    ? import("./embeddings.ts").then(({ embedderOf }) => embedderOf(context.settings, context.signal))
    : undefined;

  return async (query) => {
    // MiniSearch multiplies BM25 by the number of terms matched, which lets a long query's filler words win.
    const hits = index
      .search(query)
      .map(({ id, score, queryTerms }): [number, number] => [id, score / queryTerms.length]);
    const keywords = new Map(hits);
    const byKeywords = ranked(keywords).map((id) => entries[id] as E);
    if (!embedder) return byKeywords;
    try {
      const meaning = standardised(await (await embedder)(query, entries.map(passageOf)));
      const words = standardised(entries.map((_, id) => keywords.get(id) ?? 0));
      const fused = meaning.map((score, id) => (1 - KEYWORD_WEIGHT) * score + KEYWORD_WEIGHT * (words[id] ?? 0));
      return ranked(fused.entries()).map((id) => entries[id] as E);
    } catch (error) {
      context.signal.throwIfAborted();
      context.emit({ type: "warning", text: `Searching by keywords alone, as embeddings failed: ${messageOf(error)}` });
      return byKeywords;
    }
  };
}

/** The entries that hold the most of the query's rarer words. A scan costs a small part of what an index would. */
function shortlist<E extends SearchEntry>(entries: E[], query: string): E[] {
  const scores = new Map<number, number>();
  for (const term of new Set(wordsOf(query).map(cachedStemmer()))) {
    if (!term) continue;
    // A stem is the start of its words, except for the "i" that stands for a final "y".
    const pattern = new RegExp(term.replace(/(?<=..)i$/, ""), "i");
    const holders = entries.flatMap(({ name, text }, id) => (pattern.test(text) || pattern.test(name) ? id : []));
    for (const id of holders) scores.set(id, (scores.get(id) ?? 0) + Math.log(entries.length / holders.length));
  }
  return ranked(scores)
    .slice(0, SHORTLIST)
    .map((id) => entries[id] as E);
}

function ranked(scores: Iterable<[id: number, score: number]>): number[] {
  return [...scores].sort(([a, first], [b, second]) => second - first || a - b).map(([id]) => id);
}

/** In standard deviations from the mean, so that the scales of BM25 and of any embedding model can be added. */
function standardised(scores: number[]): number[] {
  const mean = scores.reduce((sum, score) => sum + score, 0) / scores.length;
  const spread = Math.sqrt(scores.reduce((sum, score) => sum + (score - mean) ** 2, 0) / scores.length);
  return scores.map((score) => (score - mean) / (spread || 1));
}

function passageOf({ name, text }: SearchEntry): string {
  return `${wordsOf(name).join(" ")}: ${text}`;
}

/** Splits identifiers too: `parseHTTPRange` is three words. */
function wordsOf(text: string): string[] {
  return text.match(/\p{Lu}+(?!\p{Ll})|\p{Lu}?\p{Ll}+|\p{Lo}|\p{N}+/gu) ?? [];
}

function cachedStemmer(): (word: string) => string | undefined {
  const terms = new Map<string, string | undefined>();
  return (word) => {
    if (!terms.has(word)) terms.set(word, STOP_WORDS.has(word.toLowerCase()) ? undefined : stemmer(word));
    return terms.get(word);
  };
}
