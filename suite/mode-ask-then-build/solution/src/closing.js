import { adjust } from "./account.js";

export function closeAccount(account) {
  const payout = account.balance;
  adjust(account, -payout, "close-account");
  account.closed = true;
  return payout;
}
