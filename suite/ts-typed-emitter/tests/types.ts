import { Emitter } from "../src/emitter.js";

interface Events {
  saved: { id: number };
  closed: string;
}

const emitter = new Emitter<Events>();
emitter.on("saved", ({ id }) => id.toFixed());
emitter.once("closed", (reason) => reason.trim());
emitter.emit("saved", { id: 1 });

// @ts-expect-error: there is no such event
emitter.on("opened", () => {});
// @ts-expect-error: there is no such event
emitter.off("opened", () => {});
// @ts-expect-error: the payload is another event's
emitter.emit("saved", "done");
// @ts-expect-error: the listener takes another payload
emitter.once("closed", (reason: number) => reason);
