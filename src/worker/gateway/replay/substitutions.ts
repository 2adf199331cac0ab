/**
 * The texts of this trial that replay took for the recorded trial's, by their place in the request.
 *
 * Each must stay as it is from call to call wherever the recorded one did, or the provider's cache and signatures would
 * not hold for this trial as they did for that one.
 */
import { type Json, mapStrings } from "../json.ts";

export interface Substitution {
  path: string[];
  recorded: string;
  live: string;
  /** In a field that the model never sees. Such a value stands for the same one in every place. */
  unseen?: boolean;
}

export interface Substitutions {
  /** Whether it agrees with those that were made before. */
  fits(substitution: Substitution): boolean;
  add(substitution: Substitution): void;
  /** The request with the recorded texts put back, as the provider saw it when it gave the replayed answers. */
  undo(body: Json): Json;
}

export function createSubstitutions(): Substitutions {
  const liveTexts = new Map<string, string>();
  const recordedTexts = new Map<string, string>();
  // An agent wraps a message's text in a block while it has a cache breakpoint, and unwraps it afterwards.
  const placeOf = (path: string[]): string => path.join(".").replace(/\.0\.text$/, "");
  const keyOf = ({ path, unseen }: Pick<Substitution, "path" | "unseen">, text: string): string =>
    `${unseen ? "" : placeOf(path)}\n${text}`;
  return {
    fits(substitution) {
      const { recorded, live, unseen } = substitution;
      const isSteady = (liveTexts.get(keyOf(substitution, recorded)) ?? live) === live;
      return isSteady && (!unseen || (recordedTexts.get(keyOf(substitution, live)) ?? recorded) === recorded);
    },
    add(substitution) {
      liveTexts.set(keyOf(substitution, substitution.recorded), substitution.live);
      recordedTexts.set(keyOf(substitution, substitution.live), substitution.recorded);
    },
    undo: (body) =>
      recordedTexts.size === 0
        ? body
        : mapStrings(body, (text, path) => recordedTexts.get(keyOf({ path }, text)) ?? text),
  };
}
