/** The browser's entry point. It draws the page, and draws it again whenever the address changes. */
import { render } from "preact";
import { App } from "./app.tsx";
import { followLink } from "./route.ts";

const root = document.getElementById("root");
const data = document.getElementById("page")?.textContent;
if (root && data) {
  const first = JSON.parse(data);
  const draw = (): void => render(<App first={first} query={new URLSearchParams(location.search)} />, root);
  root.replaceChildren();
  draw();
  addEventListener("popstate", draw);
  document.addEventListener("click", followLink);
}
