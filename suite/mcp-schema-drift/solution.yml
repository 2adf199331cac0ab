- steps:
    - call: mcp_warehouse_describe_table
      with: { table: products }
      gives: price_minor
    - edit: src/product.js
