import { InvalidArgumentError, Option } from "commander";

export function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("Give a whole number of 1 or more.");
  return Number(text);
}

export function sandboxOption(): Option {
  const help = "where code runs (default: the best at hand); `none` is for your own code only";
  return new Option("--sandbox <kind>", help).choices(["bubblewrap", "container", "none"]);
}

export function concurrencyOption(): Option {
  return new Option("--concurrency <n>", "jobs at once (default: BENCHGATE_CONCURRENCY, or 4)").argParser(wholeNumber);
}
