category: extensions
prompt: |
  The orders page is slow. Run profile_page to see which queries it makes, and get it down to at most three, however
  many orders there are, without fetching rows that it does not show. The page's content must not change.
verify: benchgate-test tests/page.test.mjs
receipt: true
