/** The query string says what is shown, so that every view has an address, in a file too. */
import { useEffect } from "preact/hooks";

export function go(query: string, { replace = false } = {}): void {
  history[replace ? "replaceState" : "pushState"](null, "", query === "?" ? location.pathname : query);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Follows a link to another view of this page without loading it again. One listener serves thousands of links. */
export function followLink(event: MouseEvent): void {
  const href = event.target instanceof Element ? event.target.closest("a")?.getAttribute("href") : undefined;
  if (!href?.startsWith("?") || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(href);
}

/** Runs the action of a key that is pressed with no modifier, unless the reader is typing. */
export function useKeys(actions: Record<string, () => void>): void {
  useEffect(() => {
    const press = (event: KeyboardEvent): void => {
      const typing = event.target instanceof Element && event.target.matches("input, select");
      const action = actions[event.key];
      if (!action || typing || event.metaKey || event.ctrlKey || event.altKey) return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  });
}
