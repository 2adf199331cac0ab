category: coding
prompt: |
  Add refunds to orders. The event { type: "refund", cents } is allowed on paid and shipped orders, and may be
  repeated until everything that was paid is refunded; at that point the order's status becomes "refunded" and its
  label "Refunded". Until then the order keeps its status and can go on as usual. Refunding more than is left, or
  an amount that is not a positive whole number, throws. Revenue must count only what we have kept.
setup: npm install --no-package-lock --no-audit
verify: node_modules/.bin/tsc -p tests && benchgate-test tests/refunds.test.mjs
receipt: true
restore: [node_modules, verified]
