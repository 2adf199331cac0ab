/**
 * Anthropic Messages: the signatures of thinking blocks. One records its block's text, its account, the thinking block
 * before it, and its prefix: the system prompt, the set of tools, and all other content before the block.
 */
import { digestOf, digestOfValue } from "../../../../src/util/digest.ts";
import type { ProviderAccount } from "../account.ts";
import { rejectUnless } from "../protocol.ts";
import { BINDING_BETA } from "./headers.ts";
import type { AnthropicBody, ContentBlock } from "./request.ts";
import { checksPrefix } from "./thinking.ts";

export interface DroppedBlock {
  type: "thinking_dropped";
  path: string;
  reason: "prefix_binding_mismatch";
}

interface CheckedRequest {
  /** The request without the blocks that were dropped. */
  body: AnthropicBody;
  dropped: DroppedBlock[];
  /** Signs the thinking block that answers this request. */
  sign(thinking: string): string;
}

const HOW_TO_FIX =
  'Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to "drop_block", ' +
  `which needs the beta ${BINDING_BETA}.`;

export function checkSignatures(
  body: AnthropicBody,
  account: ProviderAccount,
  dropsMismatches: boolean,
): CheckedRequest {
  const dropped: DroppedBlock[] = [];
  const tools = body.tools.map((tool) => digestOfValue(withoutBreakpoint(tool))).sort();
  let prefix = digestOfValue([tools, (body.system ?? []).map(contentOf)]);
  let previous = "";

  const keeps = (block: ContentBlock, role: string, path: string): boolean => {
    if (block.type !== "thinking") {
      prefix = digestOfValue([prefix, role, contentOf(block)]);
      return true;
    }
    const invalid = `${path}: Invalid \`signature\` in \`thinking\` block.`;
    const [text, ownPrefix, ownPrevious] = account.verify(block.signature)?.split(" ") ?? [];
    rejectUnless(text === digestOf(block.thinking), invalid);
    // Thinking blocks may be removed from the start of a conversation, but not from between others.
    const matches = ownPrefix === prefix && (!previous || ownPrevious === previous);
    if (matches || !checksPrefix(body.model)) {
      previous = digestOf(block.signature);
      return true;
    }
    rejectUnless(dropsMismatches, `${invalid} The block is bound to a different conversation. ${HOW_TO_FIX}`);
    dropped.push({ type: "thinking_dropped", path, reason: "prefix_binding_mismatch" });
    return false;
  };

  const messages = body.messages.map(({ role, content }, turn) => ({
    role,
    content: content.filter((block, at) => keeps(block, role, `messages.${turn}.content.${at}`)),
  }));
  return {
    body: { ...body, messages },
    dropped,
    sign: (thinking) => account.sign([digestOf(thinking), prefix, previous].join(" ")),
  };
}

/** What the model is shown of a block, so that two ways to write the same content give the same prefix. */
function contentOf(block: ContentBlock): unknown {
  switch (block.type) {
    case "text":
      return block.text;
    case "tool_use":
      return [block.id, block.name, block.input];
    case "tool_result": {
      const { tool_use_id, is_error = false, content = [] } = block;
      const parts =
        typeof content === "string" ? [content] : content.map((part) => part.text ?? withoutBreakpoint(part));
      return [tool_use_id, is_error, parts];
    }
    default:
      return withoutBreakpoint(block);
  }
}

function withoutBreakpoint(block: object): object {
  return { ...block, cache_control: undefined };
}
