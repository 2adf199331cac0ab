import { render } from "preact";
import { App } from "./app.tsx";

const root = document.getElementById("root");
const data = document.getElementById("page")?.textContent;
if (root && data) {
  root.replaceChildren();
  render(<App first={JSON.parse(data)} />, root);
}
