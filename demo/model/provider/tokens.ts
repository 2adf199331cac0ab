import { countTokens } from "gpt-tokenizer/encoding/o200k_base";

/** About 128 tokens. Short pieces keep the tokenizer linear, and let a cache match part of a long text. */
const PIECE_CHARACTERS = 512;

/** Each request repeats the last one's text, so counts are cached. The limit bounds memory at about 50 MB of text. */
const MAX_CACHED = 100_000;
const counts = new Map<string, number>();

export function piecesOf(text: string, size: number = PIECE_CHARACTERS): string[] {
  return Array.from({ length: Math.ceil(text.length / size) }, (_, at) => text.slice(at * size, (at + 1) * size));
}

/** Counts with OpenAI's o200k_base for every provider, as the others publish no tokenizer. */
export function tokensOf(text: string): number {
  if (counts.size > MAX_CACHED) counts.clear();
  return piecesOf(text).reduce((sum, piece) => {
    const count = counts.get(piece) ?? countTokens(piece, { disallowedSpecial: new Set() });
    counts.set(piece, count);
    return sum + count;
  }, 0);
}
