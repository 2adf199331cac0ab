category: mcp
prompt: |
  Since the warehouse team's migration, toProduct() returns undefined and NaN. Look at the products table through the
  warehouse server and update the mapping. The objects that it returns should keep their shape and their units.
setup: npm install --no-package-lock --no-audit
verify: benchgate-test tests/product.test.mjs
receipt: true
