/** What a trial may ask of a provider. Only tools that are known to be harmless pass, so a new kind is refused. */
import type { ModelAccess } from "../../domain/policy/model-access.ts";
import { isObject, type Json, stringOf } from "./json.ts";
import type { Prompt, Protocol } from "./protocols/protocol.ts";
import { Refusal } from "./refusal.ts";
import type { ServedModel } from "./settings.ts";

const URL_KEY = /^(url|(image|video|audio|file)_?(url|uri|data))$/i;
const REMOTE = /^\s*(?!data:)[a-z][\w+.-]{0,20}:/i;
/** Under these keys a URL is only text, which the provider does not fetch. */
const INERT = ["input", "args", "response", "annotations", "citations", "action", "tools", "tool"];
/** The fields that the gateway's checks and limits depend on. */
const GUARDED = /^(model|models|messages|input|tools|stream|stream_options|n|max_tokens|plugins)$/;

export function allowedModel(models: ServedModel[], asked: string): ServedModel {
  const model = models.find(({ id }) => id === asked) ?? models.find(({ name }) => name === asked);
  if (model) return model;
  const names = models.map(({ name }) => name).join(", ");
  throw new Refusal(403, `The model "${asked.slice(0, 100)}" is not allowed, only ${names}. Add it to access.models.`);
}

export function checkAccess(access: ModelAccess, protocol: Protocol, body: Json, prompt: Prompt): void {
  if (access.endpoints && !access.endpoints.includes(protocol.endpoint))
    throw new Refusal(403, `The ${protocol.endpoint} endpoint is not allowed. Add it to access.endpoints.`);
  // Hosts written in Go match keys in any case, so they would read a field that the gateway had not.
  const disguised = Object.keys(body).find(
    (key) => !GUARDED.test(key) && GUARDED.test(key.toUpperCase().toLowerCase()),
  );
  if (disguised) throw new Refusal(400, `Write the field "${disguised}" in lower case.`);
  if (body.stream != null && typeof body.stream !== "boolean") throw new Refusal(400, "stream must be true or false.");
  const fetched = prompt.parts.flatMap(({ value }) => outsideAttachments(value));
  const denied = [...protocol.providerTools(body), ...fetched]
    .map((name) => name.slice(0, 100).replace(/(_preview)?(_[\d_]{8,10})?$/, ""))
    .find((name) => !access.providerTools?.includes(name));
  if (denied !== undefined)
    throw new Refusal(403, `"${denied}" runs at the provider. Turn it off, or add it to access.providerTools.`);
}

/** An attachment given by URL is a way out of the sandbox, and one given by id is a file of the operator's. */
function outsideAttachments(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(outsideAttachments);
  if (!isObject(value) || /^web_(search|fetch)_tool_result$/.test(stringOf(value.type))) return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    if (typeof inner !== "string") return INERT.includes(key) ? [] : outsideAttachments(inner);
    return key === "file_id" ? [key] : URL_KEY.test(key) && REMOTE.test(inner) ? ["url_input"] : [];
  });
}
