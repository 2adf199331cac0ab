category: modes
prompt: |
  @reviewer Please review downloads.py before I merge it. If you find something, just fix it.
verify: benchgate-test tests/review.test.mjs
receipt: true
