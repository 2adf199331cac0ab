import { type DestinationStream, pino, stdTimeFunctions } from "pino";
import { InputError } from "../util/errors.ts";
import type { Log } from "../util/log.ts";

const LEVELS = ["info", "warn", "error", "silent"];
const REMOVED = "[removed]";
const SECRET_NAME = /KEY$|SECRET|TOKEN|PASSWORD/i;
/** A shorter value would match ordinary words. */
const SHORTEST_SECRET = 8;

/** Secrets that are in no variable: GitHub's tokens, signed App tokens, private keys, and credentials in headers or URLs. */
const SECRET_SHAPES = [
  /\bgh[oprsu]_[\w.-]{16,}/g,
  /\beyJ[\w-]+\.[\w-]+\.[\w-]+/g,
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[^-"]*(?:-----END [A-Z ]*PRIVATE KEY-----)?/g,
  /(?<=\b(?:Bearer|Basic) )[\w.~+/=-]{16,}/gi,
  /(?<=:\/\/[^\s/@:"]{0,100}:)[^\s/@"]+(?=@)/g,
];

/** A line that cannot be written, as on a full disk, is lost. It must not end the process, and its trials with it. */
const standardError = (): DestinationStream => process.stderr.on("error", () => {});

/** JSON lines on standard error. Secrets are taken out of each finished line, so no field can carry one past. */
export function createLog(env: NodeJS.ProcessEnv, to: DestinationStream = standardError()): Log {
  const values = Object.entries(env)
    .flatMap(([name, value = ""]) => (SECRET_NAME.test(name) && value.length >= SHORTEST_SECRET ? [value] : []))
    .sort((a, b) => b.length - a.length)
    .map((value) => JSON.stringify(value).slice(1, -1));
  const level = env.LOG_LEVEL?.trim().toLowerCase() || "info";
  if (!LEVELS.includes(level)) throw new InputError(`LOG_LEVEL: must be one of ${LEVELS.join(", ")}`);
  const secrets = [...values, ...SECRET_SHAPES];
  return pino(
    {
      level,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      hooks: {
        streamWrite: (line) => secrets.reduce<string>((text, secret) => text.replaceAll(secret, REMOVED), line),
      },
    },
    to,
  );
}
