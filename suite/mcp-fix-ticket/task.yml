category: mcp
prompt: |
  Fix ticket SHOP-41 from our tracker, then move it to review with a short note on what you changed.
setup: npm install --no-package-lock --no-audit
verify: node tests/ticket.test.mjs | tee tests.log && grep -q ' pass 2$' tests.log
