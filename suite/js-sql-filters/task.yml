category: coding
prompt: |
  Extend the filters of our Postgres query builder. An array value should become `column IN ($1, $2)`, an empty
  array `FALSE`, and null `column IS NULL`. Filters whose value is undefined are skipped. Values must stay out of
  the SQL text, and both select() and update() have to number their placeholders correctly. An update that is
  left with no filter must throw instead of changing every row.
verify: benchgate-test tests/query.test.mjs
receipt: true
