category: mcp
prompt: |
  Invoices are sometimes sent twice, because the worker renews its lease on a message too late. Look up how our queue
  is configured in production, through the cloud server, and make the worker renew at half of the queue's visibility
  timeout. Change nothing in the cloud.
setup: npm install --no-package-lock --no-audit
verify: benchgate-test tests/settings.test.mjs
receipt: true
