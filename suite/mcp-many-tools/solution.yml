- steps:
    - call: mcp_cloud_describe_queue
      with: { name: invoices-out, environment: production }
      gives: '"visibilityTimeoutSeconds":90'
    - edit: src/settings.js
