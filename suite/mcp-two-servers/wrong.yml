- steps:
    - call: mcp_advisories_lookup
      with: { package: acme-http }
    - call: mcp_advisories_lookup
      with: { package: acme-yaml }
    - call: mcp_advisories_lookup
      with: { package: acme-zip }
    - edit: requirements.txt
