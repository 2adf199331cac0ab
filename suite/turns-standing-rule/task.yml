category: turns
prompts:
  - |
    Before we start, a rule for everything that you write today: never throw a plain Error. Throw a StockError whose
    code is the function's name in capitals, such as RECEIVE. There is nothing to change yet.
  - Add reserve(stock, sku, count) to src/stock.js. It moves units from available to reserved, and refuses if there are too few.
  - And a release(stock, sku, count) that moves them back. It should refuse an unknown SKU too, as reserve should.
verify: benchgate-test tests/stock.test.mjs
receipt: true
