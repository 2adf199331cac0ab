category: terminal
prompt: |
  `npm test` has been red since the last refactoring, and deploys are uploading files that they should leave out.
  Run the tests, find the cause and fix it. The tests and the README are right, so leave them as they are.
verify: benchgate-test tests/upload.test.mjs
receipt: true
