category: extensions
prompt: |
  We reorganised the docs, and the Problems panel is full of broken links. Get them with get_problems, point each
  link to where its subject is now, and ask again to make sure that none is left. Keep the links' text and the headings.
verify: benchgate-test tests/links.test.mjs
receipt: true
