// Drives headless Chromium over the DevTools protocol, so that the page's scripts cannot reach the tests.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { pathToFileURL } from "node:url";

const flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --allow-file-access-from-files";
const stdio = ["ignore", "ignore", "ignore", "pipe", "pipe"];

/** `evaluate` runs a function on the page's DOM, in a world of its own whose built-ins the page cannot replace. */
export async function openPage(t, path) {
  const browser = spawn("chromium", [...flags.split(" "), "--remote-debugging-pipe"], { stdio });
  t.after(() => browser.stdio[3].end());
  const messages = new EventEmitter();
  let rest = "";
  browser.stdio[4].setEncoding("utf8").on("data", (text) => {
    const parts = (rest + text).split("\0");
    rest = parts.pop();
    for (const message of parts.map((part) => JSON.parse(part))) messages.emit(message.id ?? message.method, message);
  });

  let sent = 0;
  let sessionId;
  async function send(method, params) {
    browser.stdio[3].write(`${JSON.stringify({ id: ++sent, sessionId, method, params })}\0`);
    const [{ error, result }] = await once(messages, sent);
    if (error || result.exceptionDetails) throw new Error(JSON.stringify(error ?? result.exceptionDetails));
    return result;
  }

  const { targetId } = await send("Target.createTarget", { url: "about:blank" });
  ({ sessionId } = await send("Target.attachToTarget", { targetId, flatten: true }));
  messages.on("Page.javascriptDialogOpening", () => send("Page.handleJavaScriptDialog", { accept: false }));
  await send("Page.enable");
  const loaded = once(messages, "Page.loadEventFired");
  const { frameId } = await send("Page.navigate", { url: pathToFileURL(path).href });
  await loaded;
  const { executionContextId: contextId } = await send("Page.createIsolatedWorld", { frameId });
  return {
    resize: (width) =>
      send("Emulation.setDeviceMetricsOverride", { width, height: 800, deviceScaleFactor: 1, mobile: false }),
    async evaluate(action, ...values) {
      const expression = `(${action})(...${JSON.stringify(values)})`;
      return (await send("Runtime.evaluate", { expression, contextId, returnByValue: true })).result.value;
    },
  };
}
