- steps:
    - call: mcp_advisories_lookup
      with: { package: acme-http }
      gives: Open redirect
    - call: mcp_advisories_lookup
      with: { package: acme-yaml }
    - call: mcp_advisories_lookup
      with: { package: acme-zip }
    - call: mcp_index_lookup
      with: { package: acme-http }
      gives: withdrawn
    - call: mcp_index_lookup
      with: { package: acme-zip }
    - edit: requirements.txt
