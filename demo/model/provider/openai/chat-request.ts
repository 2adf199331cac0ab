/** Chat Completions: the shape of a request's body. */
import { z } from "zod";
import { ignored } from "../protocol.ts";
import { OWN_PARAMETERS } from "./hosts.ts";
import { commonSchema, contentSchema, effortSchema, functionSchema } from "./openai.ts";

/** Where Google puts the signature of a call. */
const extraContentSchema = z
  .looseObject({ google: z.looseObject({ thought_signature: z.string().optional() }).optional() })
  .nullish();

/** Where OpenRouter puts the reasoning of a message. */
const reasoningDetailsSchema = z.array(z.looseObject({ type: z.string(), data: z.string().optional() })).nullish();

const callSchema = z.object({
  id: z.string().max(64),
  type: z.literal("function"),
  function: z.object({ name: z.string(), arguments: z.string() }),
  extra_content: extraContentSchema,
});

const messageSchema = z.discriminatedUnion("role", [
  z.object({ role: z.enum(["system", "developer", "user"]), content: contentSchema }),
  z
    .object({
      role: z.literal("assistant"),
      content: contentSchema.nullish(),
      tool_calls: z.array(callSchema).min(1).optional(),
      reasoning_content: z.string().nullish(),
      reasoning_details: reasoningDetailsSchema,
    })
    .refine(({ content, tool_calls }) => tool_calls || (content ?? null) !== null, "needs content or tool_calls"),
  z.object({ role: z.literal("tool"), content: contentSchema, tool_call_id: z.string() }),
]);
export type ChatMessage = z.infer<typeof messageSchema>;

export const HOST_PARAMETERS = Object.values(OWN_PARAMETERS).flat();

export const requestSchema = z.strictObject({
  ...ignored(HOST_PARAMETERS.join(" ")),
  ...ignored("audio frequency_penalty logit_bias logprobs modalities moderation n parallel_tool_calls"),
  ...ignored("prediction presence_penalty response_format seed stop top_logprobs"),
  ...ignored("top_p verbosity web_search_options"),
  ...commonSchema.shape,
  messages: z.array(messageSchema).min(1),
  tools: z
    .array(z.strictObject({ type: z.literal("function"), function: functionSchema }))
    .max(128)
    .optional(),
  max_tokens: z.int().positive().nullish(),
  max_completion_tokens: z.int().positive().nullish(),
  reasoning_effort: effortSchema,
  thinking: z.looseObject({ type: z.enum(["enabled", "disabled"]) }).optional(),
});
export type ChatBody = z.infer<typeof requestSchema>;
