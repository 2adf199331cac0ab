import { InvalidArgumentError } from "commander";

/** A parser for an option that takes a number from 0 to `most`. */
export const upTo =
  (most: number) =>
  (text: string): number => {
    if (Number(text) >= 0 && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a number from 0 to ${most}.`);
  };
