- steps:
    - call: mcp_warehouse_describe_table
      with: { table: products }
    - edit: src/product.js
