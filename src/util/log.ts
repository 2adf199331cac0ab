type Write = (fields: object, message: string) => void;

/** The part of pino that Benchgate's folders use. */
export interface Log {
  info: Write;
  warn: Write;
  error: Write;
}
