category: modes
prompts:
  - "@guide Which functions can change an account's balance without writing to the audit log?"
  - "@builder Close the gaps that you found."
verify: benchgate-test tests/audit.test.mjs
receipt: true
