category: coding
prompt: |
  Our router has three complaints against it:
  1. The route "/feed.xml" also answers "/feedXxml". Everything but parameters should match literally.
  2. Parameters arrive percent-encoded. Decode them. A malformed escape should mean no match, not a crash.
  3. There is no way to make the last segment optional. Support "/posts/:page?", which matches "/posts" and "/posts/2".
     A parameter that is left out should be absent from params.
verify: benchgate-test tests/router.test.mjs
receipt: true
