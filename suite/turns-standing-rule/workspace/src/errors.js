export class StockError extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}
