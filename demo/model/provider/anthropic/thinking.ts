/** Anthropic Messages: whether a model thinks, and which settings for thinking it takes. */

import { rejectUnless } from "../protocol.ts";
import type { AnthropicBody } from "./request.ts";

export interface Thinking {
  /** What an answer holds of the model's reasoning. */
  shows: "text" | "signature" | "nothing";
  /** Whether a block that is bound to another conversation is dropped, instead of failing the request. */
  dropsMismatches: boolean;
}

/** The version as a number to compare: 505 for claude-opus-5-5, 400 for claude-opus-4-20250514, otherwise 0. */
function generationOf(model: string): number {
  const [, major = 0, minor = 0] = /claude-[a-z]+-(\d+)(?:[-.](\d\d?)\b)?/.exec(model) ?? [];
  return Number(major) * 100 + Number(minor);
}

/** The prefix is checked from Fable 5.1 and the 5.5 models on. Mythos 5.1 records it, but does not check it. */
export function checksPrefix(model: string): boolean {
  return generationOf(model) >= 501 && !model.includes("mythos-5-1");
}

function alwaysThinks(model: string): boolean {
  return /fable|mythos/.test(model) || (generationOf(model) >= 505 && !model.includes("haiku"));
}

export function thinkingOf(body: AnthropicBody, controlsBinding: boolean): Thinking {
  const { model, max_tokens, temperature, tool_choice } = body;
  const thinking = body.thinking ?? { type: generationOf(model) >= 500 ? "adaptive" : "disabled" };
  const unsupported = `"thinking.type.${thinking.type}" is not supported for ${model}. Use "adaptive".`;
  if (thinking.type === "disabled") {
    rejectUnless(!body.thinking || !alwaysThinks(model), unsupported);
    return { shows: "nothing", dropsMismatches: false };
  }
  if (thinking.type === "enabled") {
    rejectUnless(generationOf(model) < 407, unsupported);
    rejectUnless(thinking.budget_tokens < max_tokens, "max_tokens must be greater than thinking.budget_tokens.");
    rejectUnless(
      !/any|tool/.test(tool_choice?.type ?? ""),
      "Thinking may not be enabled when tool_choice forces tool use.",
    );
  }
  rejectUnless((temperature ?? 1) === 1, "temperature may only be 1 when thinking is enabled.");
  const binding = "block_binding" in thinking ? thinking.block_binding : undefined;
  rejectUnless(!binding || controlsBinding, `thinking.${thinking.type}.block_binding: Extra inputs are not permitted`);
  return {
    shows: "display" in thinking && thinking.display === "omitted" ? "signature" : "text",
    dropsMismatches: binding?.prefix_mismatch_behavior === "drop_block",
  };
}
