import { countTokens } from "gpt-tokenizer/encoding/o200k_base";

/** About 128 tokens. Short pieces keep the tokenizer linear, and let a cache match part of a long text. */
const PIECE_CHARACTERS = 512;
const MAX_REMEMBERED = 100_000;

const remembered = new Map<string, number>();

export function piecesOf(text: string, size: number = PIECE_CHARACTERS): string[] {
  return Array.from({ length: Math.ceil(text.length / size) }, (_, at) => text.slice(at * size, (at + 1) * size));
}

/** Counts with OpenAI's o200k_base for every provider, as the others publish no tokenizer. */
export function tokensOf(text: string): number {
  if (remembered.size > MAX_REMEMBERED) remembered.clear();
  return piecesOf(text).reduce((sum, piece) => {
    const count = remembered.get(piece) ?? countTokens(piece, { disallowedSpecial: new Set() });
    remembered.set(piece, count);
    return sum + count;
  }, 0);
}
