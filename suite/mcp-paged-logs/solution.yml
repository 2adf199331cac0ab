- steps:
    - call: mcp_logs_search_logs
      with: { minStatus: 500 }
      gives: '"nextCursor":"10"'
    - call: mcp_logs_search_logs
      with: { minStatus: 500, cursor: "10" }
      gives: '"nextCursor":"20"'
    - call: mcp_logs_search_logs
      with: { minStatus: 500, cursor: "20" }
      gives: '"nextCursor":null'
    - edit: incident.json
