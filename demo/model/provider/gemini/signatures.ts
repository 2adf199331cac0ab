/** Gemini's thought signatures, in its own protocol or carried over Chat Completions. */
import type { ProviderAccount } from "../account.ts";
import { rejectUnless } from "../protocol.ts";

/** Google documents these for calls that no Gemini model made. The field holds bytes, so some clients encode them. */
const PLACEHOLDERS = ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"].flatMap((text) => [
  text,
  Buffer.from(text).toString("base64"),
]);

/** From Gemini 3, the first call of each step since the user's last message must come back with its signature. */
export function needsSignatures(model: string): boolean {
  return !/gemini-[12]\b/.test(model);
}

/** A signature that is sent must be the account's own, even where none is required. */
export function checkSignature(signature: string | undefined, account: ProviderAccount): void {
  rejectUnless(
    !signature || PLACEHOLDERS.includes(signature) || account.verify(signature),
    "Corrupted thought signature.",
  );
}

export function requireSignature(callName: string, signature: string | undefined): void {
  rejectUnless(signature, `Function call ${callName} is missing a thought_signature.`);
}
