category: mcp
prompt: |
  We had a burst of server errors last night. Using the logs server, find the route with the most 5xx responses and
  write incident.json as { "route": ..., "errors": <its count of 5xx>, "firstSeen": <the time of its first> }.
setup: npm install --no-package-lock --no-audit
verify: benchgate-test tests/incident.test.mjs
receipt: true
