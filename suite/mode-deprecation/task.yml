category: modes
prompt: |
  @api-steward Replace money(cents, showCents) with formatMoney(cents, { showCents }), where showCents defaults to true.
  The output stays as it is.
verify: benchgate-test tests/api.test.mjs
receipt: true
