/** Puts this trial's paths, ids and dates in the place of the recorded trial's. */
import { isObject, type Json, mapStrings, stringOf } from "../json.ts";

export interface Names {
  learn(pairs: [recorded: string, live: string][]): void;
  translate(text: string): string;
}

const MAX_NAMES = 1000;

/** The blocks in which a model thinks. A provider signs their text, and no agent acts on it. */
const REASONING_TYPE = /^(redacted_)?thinking$|^reasoning|^compaction/;
const REASONING_KEY = /^reasoning|signature$|^encrypted_/i;

export function createNames(): Names {
  const names = new Map<string, string>();
  let pattern: RegExp | undefined;
  return {
    learn(pairs) {
      // Only what needs no escaping reads the same in a text and in the JSON of a tool call within that. A short value
      // would be found in places that have nothing to do with it.
      const usable = pairs.filter(
        ([was, is]) => was !== is && /^[\w /.,:@+-]{4,300}$/.test(was) && !/["\\\n]/.test(is),
      );
      if (usable.length === 0) return;
      for (const [was, is] of usable.slice(0, MAX_NAMES - names.size)) names.set(was, is);
      const longestFirst = [...names.keys()].sort((a, b) => b.length - a.length);
      const choices = longestFirst.map((name) => name.replace(/[.+]/g, "\\$&")).join("|");
      pattern = new RegExp(String.raw`(?<=^|[^A-Za-z0-9]|\\[nt])(?:${choices})(?![A-Za-z0-9])`, "g");
    },
    translate: (text) => (pattern ? text.replace(pattern, (name) => names.get(name) ?? name) : text),
  };
}

/** A recorded answer with this trial's names in it. The model's reasoning stays exactly as it was. */
export function translateAnswer(reply: Json, { translate }: Names): Json {
  const isReasoning = (value: unknown, key: string): boolean =>
    REASONING_KEY.test(key) ||
    (isObject(value) && (value.thought === true || REASONING_TYPE.test(stringOf(value.type))));
  return mapStrings(reply, translate, isReasoning);
}
