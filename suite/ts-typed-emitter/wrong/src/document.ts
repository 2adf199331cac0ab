import { Emitter } from "./emitter.js";

export class TextDocument {
  readonly events = new Emitter<{ changed: { length: number } }>();
  #text = "";

  append(text: string): void {
    this.#text += text;
    this.events.emit("changed", { length: this.#text.length });
  }
}
