category: coding
prompt: |
  Video seeking fails because our file server only understands "Range: bytes=0-499". Support the open-ended form
  "bytes=500-" and the suffix form "bytes=-500" (the last 500 bytes) as RFC 9110 defines them. A range that runs
  past the end is cut to fit. One that selects no byte gets a 416 with "Content-Range: bytes */<size>", and a
  malformed header is still ignored.
setup: npm install --no-package-lock --no-audit
verify: node_modules/.bin/tsc -p tests && benchgate-test tests/serve.test.mjs
receipt: true
restore: [node_modules, verified]
