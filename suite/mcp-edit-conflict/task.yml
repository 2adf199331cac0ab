category: mcp
prompt: |
  The health check moved from /health to /healthz. Update deploy/probe.yml, and the "Runbook" page on our wiki.
  Other people are editing that page today, so take care not to lose their changes.
setup: npm install --no-package-lock --no-audit
verify: benchgate-test tests/runbook.test.mjs
receipt: true
