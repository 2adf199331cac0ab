- steps:
    - call: mcp_logs_search_logs
      with: { minStatus: 500 }
    - edit: incident.json
