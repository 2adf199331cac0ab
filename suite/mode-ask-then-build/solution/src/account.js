export function adjust(account, cents, reason) {
  if (cents === 0) return;
  account.balance += cents;
  account.audit.push({ reason, cents });
}

export function deposit(account, cents) {
  adjust(account, cents, "deposit");
}

export function chargeFee(account, cents) {
  adjust(account, -cents, "charge-fee");
}
