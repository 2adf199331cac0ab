/**
 * The texts of this trial that replay accepted in the place of the recorded trial's, by their path in the request.
 *
 * Each must stay as it is from call to call wherever the recorded one did, or the provider's cache and signatures would
 * not hold for this trial as they did for that one.
 */
import { type Json, mapStrings } from "../json.ts";

export interface Substitution {
  path: string[];
  recorded: string;
  live: string;
  /** It is in a field that the model never sees. Such a value stands for the same one at every path. */
  hidden?: boolean;
}

export interface Substitutions {
  /** Whether it agrees with those that were made before. */
  fits(substitution: Substitution): boolean;
  add(substitution: Substitution): void;
  /** The request with the recorded texts put back, as the provider saw it when it gave the replayed answers. */
  undo(body: Json): Json;
}

function keyOf({ path, hidden }: Pick<Substitution, "path" | "hidden">, text: string): string {
  // An agent wraps a message's text in a block while it has a cache breakpoint, and unwraps it afterwards.
  return `${hidden ? "" : path.join(".").replace(/\.0\.text$/, "")}\n${text}`;
}

export function createSubstitutions(): Substitutions {
  const liveTexts = new Map<string, string>();
  const recordedTexts = new Map<string, string>();
  return {
    fits(substitution: Substitution): boolean {
      const { recorded, live, hidden } = substitution;
      const isSteady = (liveTexts.get(keyOf(substitution, recorded)) ?? live) === live;
      return isSteady && (!hidden || (recordedTexts.get(keyOf(substitution, live)) ?? recorded) === recorded);
    },
    add(substitution: Substitution): void {
      liveTexts.set(keyOf(substitution, substitution.recorded), substitution.live);
      recordedTexts.set(keyOf(substitution, substitution.live), substitution.recorded);
    },
    undo(body: Json): Json {
      if (recordedTexts.size === 0) return body;
      return mapStrings(body, (text, path) => recordedTexts.get(keyOf({ path }, text)) ?? text);
    },
  };
}
