category: coding
needs: [python3]
prompt: |
  People who scroll the feed see a post twice whenever a new one arrives between pages, and miss one when a post is
  deleted. Replace the offset in feed_page()'s cursor with something that keeps its place. The order stays newest
  first, with the higher id first among posts of the same second. The cursor must remain a string, and be None on
  the last page, even when that page is full.
verify: python3 -I -S tests/run.py
receipt: true
