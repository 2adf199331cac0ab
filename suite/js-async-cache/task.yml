category: coding
prompt: |
  When a page asks for the same profile several times at once, we fetch it several times. Make overlapping
  calls to the cache's get() for one key share a single load. A failed load must not be remembered. And
  invalidate() must win over a load that is under way: a get() after it must never be given the older value.
verify: benchgate-test tests/cache.test.mjs
receipt: true
