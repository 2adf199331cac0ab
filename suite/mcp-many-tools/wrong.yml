- steps:
    - call: mcp_cloud_describe_queue
      with: { name: invoices-out }
    - edit: src/settings.js
