category: modes
prompts:
  - "@guide Which functions can change an account's balance without writing to the audit log?"
  - "@builder Close the gaps that you found."
verify: node tests/audit.test.mjs | tee tests.log && grep -q ' pass 2$' tests.log
