import type { Claim } from "../domain/job-protocol.ts";
import type { Spend } from "../domain/trial.ts";
import type { Db } from "./schema.ts";
import { charge } from "./spend.ts";

/** Does nothing for a claim that is already recorded, or whose job is unknown. */
export async function recordClaim(db: Db, { job, token }: Claim): Promise<void> {
  await db
    .insertInto("claims")
    .orIgnore()
    .columns(["job", "assessment", "repository", "pull", "token", "usd", "tokens", "deliveries"])
    .expression(
      db
        .selectFrom("jobs")
        .select(["id", "assessment", "repository", "pull"])
        .select(({ val }) => [val(token).as("token"), val(0).as("usd"), val(0).as("tokens"), val(0).as("deliveries")])
        .where("id", "=", job),
    )
    .execute();
}

/** Charges what `total` adds to the claim's earlier reports. Call it in a transaction. */
export async function chargeClaim(tx: Db, { job, token }: Claim, total: Spend): Promise<void> {
  if (total.usd <= 0 && total.tokens <= 0) return;
  // A store that was restored from a backup does not know the claims that were made since.
  await recordClaim(tx, { job, token });
  const ofJob = tx.selectFrom("claims").selectAll().where("job", "=", job);
  const claim = await ofJob.where("token", "=", token).executeTakeFirst();
  if (!claim || (total.usd <= claim.usd && total.tokens <= claim.tokens)) return;
  const [usd, tokens] = [Math.max(claim.usd, total.usd), Math.max(claim.tokens, total.tokens)];
  await charge(tx, claim, { usd: usd - claim.usd, tokens: tokens - claim.tokens });
  await tx.updateTable("claims").set({ usd, tokens }).where("job", "=", job).where("token", "=", token).execute();
  const charged = { charged_usd: usd, charged_tokens: tokens };
  await tx.updateTable("jobs").set(charged).where("id", "=", job).where("token", "=", token).execute();
}

/** Counts an arrival of the claim's result, and returns whether it is a repeat. */
export async function countDelivery(tx: Db, { job, token }: Claim): Promise<{ isRepeat: boolean }> {
  const claim = await tx
    .updateTable("claims")
    .set((row) => ({ deliveries: row("deliveries", "+", 1) }))
    .where((row) => row.and({ job, token }))
    .returning("deliveries")
    .executeTakeFirst();
  return { isRepeat: claim !== undefined && claim.deliveries > 1 };
}
