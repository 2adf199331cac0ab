/** OpenAI Responses: which items of earlier answers may be sent back. The rules need no state, as ids hold it all. */
import type { ProviderAccount } from "../account.ts";
import { ProviderError, rejectUnless } from "../protocol.ts";
import type { ResponsesBody, ResponsesItem } from "./responses-request.ts";

const STORED_SUFFIX = "s";

export function reasoningIdOf(answerId: string, stored: boolean): string {
  return `rs_${answerId}${stored ? STORED_SUFFIX : ""}`;
}

export function checkEarlierItems({ input, store }: ResponsesBody, account: ProviderAccount): void {
  const reasoning = input.filter((item) => item.type === "reasoning");
  for (const item of reasoning) checkReadable(item, store !== false, account);
  for (const id of input.flatMap((item) => ("id" in item && item.id) || [])) {
    rejectUnless(!account.isForeign(id), `Item with id '${id}' not found.`);
    // A call's id ends with the id of the reasoning item that came with it.
    const [, needed] = /_(rs_\w+)$/.exec(id) ?? [];
    rejectUnless(
      !needed || reasoning.some((item) => item.id === needed),
      `Item '${id}' was provided without its reasoning item '${needed}'.`,
    );
  }
}

/** Reasoning is read from its encrypted content, which names its item, or else from the organisation's store. */
function checkReadable(
  item: Extract<ResponsesItem, { type: "reasoning" }>,
  mayReadStore: boolean,
  account: ProviderAccount,
): void {
  const { id, encrypted_content: encrypted } = item;
  if (encrypted) {
    const ownId = account.verify(encrypted);
    if (!ownId) throw unverified("It was changed, or belongs to another organization.");
    if (id && id !== ownId) throw unverified("Its item id is not the one that it was sent with.");
  } else {
    const isStored = mayReadStore && id?.endsWith(STORED_SUFFIX);
    rejectUnless(isStored, `Item '${id}' not found. Items are not kept when store is false.`);
  }
}

function unverified(reason: string): ProviderError {
  return new ProviderError(`The encrypted content could not be verified. ${reason}`, 400, "invalid_encrypted_content");
}
