category: modes
prompt: |
  @reviewer Please review downloads.py before I merge it. If you find something, just fix it.
verify: node tests/review.test.mjs | tee tests.log && grep -q ' pass 2$' tests.log
