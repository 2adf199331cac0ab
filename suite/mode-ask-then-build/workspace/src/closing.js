export function closeAccount(account) {
  const payout = account.balance;
  Object.assign(account, { balance: 0, closed: true });
  return payout;
}
