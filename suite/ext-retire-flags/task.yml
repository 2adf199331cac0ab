category: extensions
prompt: |
  Clean up the feature flags in checkout.js. Look each one up with flag_status. Where a flag is on for everyone, or off
  for everyone, in every environment, remove it and keep that behaviour. Leave the others as they are.
verify: benchgate-test tests/checkout.test.mjs
receipt: true
