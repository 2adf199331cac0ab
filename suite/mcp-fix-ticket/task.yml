category: mcp
prompt: |
  Fix ticket SHOP-41 from our tracker, then move it to review with a short note on what you changed.
setup: npm install --no-package-lock --no-audit
verify: benchgate-test tests/ticket.test.mjs
receipt: true
