/** Anthropic Messages: the headers that choose a version of the API and its betas. */
import type { IncomingHttpHeaders } from "node:http";
import { rejectUnless } from "../protocol.ts";
import type { AnthropicBody } from "./request.ts";

export const BINDING_BETA = "thinking-binding-controls-2026-08-01";

const VERSION_WITHOUT_SAMPLING = "2026-10-21";
const VERSIONS = ["2023-01-01", "2023-06-01", VERSION_WITHOUT_SAMPLING];

/** Claude Code sends betas that are published nowhere, so with this one any dated name is accepted. */
const CLAUDE_CODE_BETA = "claude-code-20250219";

/** Those of `AnthropicBeta` in @anthropic-ai/sdk, and others that clients are known to send. */
const BETAS = `
  admin-ip-allowlist-2026-10-22 admin-user-sign-out-2026-10-08 advanced-tool-use-2025-11-20 advisor-tool-2026-03-01
  agent-memory-2026-07-22 analytics-usage-cost-2026-08-24 cache-diagnosis-2026-04-07
  ce-claude-code-managed-settings-2026-10-06 ce-connectors-2026-09-16 ce-plugins-2026-09-01
  ce-project-tags-2026-10-09 code-execution-2025-05-22 code-execution-2025-08-25 compact-2026-01-12
  compact-2026-09-04 computer-use-2024-10-22 computer-use-2025-01-24 computer-use-2025-11-24 context-1m-2025-08-07
  context-management-2025-06-27 dev-full-thinking-2025-05-14 dreaming-2026-04-21 effort-2025-11-24 efs-2026-10-01
  experimental-claude-tag-2026-10-21 extended-cache-ttl-2025-04-11 fallback-credit-2026-06-01
  fallback-credit-2026-07-01 fast-mode-2026-02-01 files-api-2025-04-14 fine-grained-tool-streaming-2025-05-14
  google-managed-data-controls-2026-09-01 inline-tools-2026-09-15 interleaved-thinking-2025-05-14
  managed-agents-2026-04-01 mcp-client-2025-04-04 mcp-client-2025-11-20 mcp-client-2026-09-15 mcp-client-2026-11-21
  mcp-tunnels-2026-06-22 message-threads-2026-08-12 mid-conversation-output-config-2026-07-01
  mid-conversation-system-2026-04-07 mid-conversation-system-clear-at-2026-08-21
  mid-conversation-tool-changes-2026-07-01 model-context-window-exceeded-2025-08-26 oauth-2025-04-20
  output-128k-2025-02-19 output-300k-2026-03-24 pdfs-2024-09-25 platform-efs-attestation-2026-11-05
  prompt-caching-2024-07-31 prompt-caching-scope-2026-01-05 redact-thinking-2026-02-12 resumption-2026-10-08
  server-side-fallback-2026-06-01 server-side-fallback-2026-07-01 skills-2025-10-02 spend-limit-reads-2026-09-26
  structured-outputs-2025-11-13 structured-outputs-2025-12-15 task-budgets-2026-03-13
  telemetry-destinations-2026-08-11 thinking-binding-controls-2026-08-01 thinking-display-titles-2026-12-01
  thinking-display-updates-2026-08-18 thinking-token-count-2026-05-13 token-counting-2024-11-01
  token-efficient-tools-2025-02-19 tool-search-tool-2025-11-19 user-profiles-2026-03-24 user-profiles-2026-08-18
  user-profiles-2026-09-04 user-profiles-billing-2026-10-01 web-fetch-2025-09-10 webhooks-2026-10-07
`
  .trim()
  .split(/\s+/);

export function checkVersion(headers: IncomingHttpHeaders, body: AnthropicBody): void {
  const version = headers["anthropic-version"]?.toString();
  rejectUnless(version, "anthropic-version: header is required");
  rejectUnless(VERSIONS.includes(version), `anthropic-version: "${version}" is not a valid version`);
  for (const name of ["temperature", "top_p", "top_k"] as const)
    rejectUnless(
      version < VERSION_WITHOUT_SAMPLING || body[name] === undefined,
      `${name}: removed in version ${version}`,
    );
}

/** Returns the betas that a request names, or throws a ProviderError if one is unknown. */
export function betasOf(headers: IncomingHttpHeaders): string[] {
  const betas: string[] = String(headers["anthropic-beta"] ?? "").match(/[^\s,]+/g) ?? [];
  const isKnown = (beta: string): boolean =>
    BETAS.includes(beta) || (betas.includes(CLAUDE_CODE_BETA) && /-20\d\d-?\d\d-?\d\d$/.test(beta));
  const unknown = betas.filter((beta) => !isKnown(beta));
  rejectUnless(unknown.length === 0, `Unexpected value(s) ${unknown.join(", ")} for the anthropic-beta header.`);
  return betas;
}
