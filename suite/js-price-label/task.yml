category: coding
prompt: |
  The shop shows a price of 1250 cents as "$12.5". Make formatPrice always show two decimals, as in "$12.50".
  A refund of -300 cents should read "-$3.00".
verify: benchgate-test tests/price.test.mjs
receipt: true
timeout: 180
