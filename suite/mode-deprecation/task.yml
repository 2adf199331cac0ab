category: modes
prompt: |
  @api-steward Replace money(cents, showCents) with formatMoney(cents, { showCents }), where showCents defaults to true.
  The output stays as it is.
verify: node tests/api.test.mjs | tee tests.log && grep -q ' pass 3$' tests.log
