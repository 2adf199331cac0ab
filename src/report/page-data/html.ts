/** The one HTML document, served or saved. It loads nothing, and runs no script or style but the two inside it. */
import { createHash } from "node:crypto";
import { html, raw } from "hono/html";
import type { Page } from "./page.ts";

export interface Assets {
  script: string;
  style: string;
}

const ICON =
  "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E%3Cpath d='M2 3v10M14 3v10M2 8h12' stroke='%234263eb' stroke-width='2.5' stroke-linecap='round'/%3E%3C/svg%3E";

function contentPolicy({ script, style }: Assets, served: boolean): string {
  const hash = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  return [
    "default-src 'none'",
    `script-src ${hash(script)}`,
    `style-src ${hash(style)}`,
    "img-src data:",
    `connect-src ${served ? "'self'" : "'none'"}`,
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ].join("; ");
}

/** `details` holds each trial's TrialDetail as gzipped JSON in base64, which the page unpacks only when it is opened. */
export function pageHtml(page: Page, assets: Assets, details: ReadonlyMap<number, string> = new Map()): string {
  const data = JSON.stringify(page).replaceAll("<", "\\u003c");
  const packed = [...details].map(([id, text]) => `<script type="text/plain" id="trial-${id}">${text}</script>`);
  return String(html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${contentPolicy(assets, page.url !== undefined)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<meta name="robots" content="noindex">
<title>${page.title} · Benchgate</title>
<link rel="icon" href="${ICON}">
<style>${raw(assets.style)}</style>
</head>
<body>
<div id="root"><noscript>This report needs JavaScript.</noscript></div>
<script type="application/json" id="page">${raw(data)}</script>
<script>${raw(assets.script)}</script>
${raw(packed.join("\n"))}
</body>
</html>
`);
}
