/**
 * What a Responses request may refer to by id. The gateway keeps it, because replayed answers are unknown to the
 * provider, and because a trial must not reach what others have stored under the operator's key.
 */
import { isObject, type Json, listOf, objectsOf, stringOf } from "./json.ts";
import { itemsOf } from "./protocols/responses.ts";
import { Refusal } from "./refusal.ts";

export interface ResponseHistory {
  /** The request with all that it refers to written out. */
  expand(body: Json): Json;
  /** The request as it is, unless it refers to something that the provider cannot recall. */
  providerBody(body: Json, expanded: Json): Json;
  /** `held` says whether the provider can recall this answer by its id. */
  remember(expanded: Json, reply: Json, held: boolean): void;
}

export function createHistory(): ResponseHistory {
  const conversations = new Map<unknown, { items: string[]; held: boolean }>();
  const outputs = new Map<unknown, { item: Json; held: boolean }>();
  const interned = new Map<string, string>();

  /** Each conversation repeats the one before it, so equal items share one string. */
  function intern(item: unknown): string {
    const text = JSON.stringify(item);
    if (!interned.has(text)) interned.set(text, text);
    return interned.get(text) ?? text;
  }

  function resolve(item: unknown): unknown {
    if (!isReference(item)) return item;
    const known = outputs.get(item.id);
    if (!known) throw new Refusal(404, `This trial was given no item "${stringOf(item.id).slice(0, 100)}".`);
    return known.item;
  }

  return {
    expand({ previous_response_id: previous, ...body }: Json): Json {
      const earlier = previous == null ? [] : conversations.get(previous)?.items;
      const unknown = "This trial has no response with that previous_response_id.";
      if (!earlier) throw new Refusal(400, unknown, "previous_response_not_found");
      return { ...body, input: [...earlier.map((item) => JSON.parse(item)), ...itemsOf(body.input).map(resolve)] };
    },
    providerBody(body: Json, expanded: Json): Json {
      const needsExpanding =
        conversations.get(body.previous_response_id)?.held === false ||
        listOf(body.input).some((item) => isReference(item) && outputs.get(item.id)?.held === false);
      return needsExpanding ? expanded : body;
    },
    remember(expanded: Json, reply: Json, held: boolean): void {
      const output = objectsOf(reply.output);
      for (const item of output) if (item.id) outputs.set(item.id, { item, held });
      if (reply.id) conversations.set(reply.id, { items: [...listOf(expanded.input), ...output].map(intern), held });
    },
  };
}

function isReference(item: unknown): item is Json {
  return isObject(item) && (item.type === "item_reference" || (item.type == null && !item.role && "id" in item));
}
