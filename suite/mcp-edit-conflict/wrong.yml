- steps:
    - edit: deploy/probe.yml
    - call: mcp_wiki_read_page
      with: { title: Runbook }
    - call: mcp_wiki_save_page
      with: { title: Runbook, revision: 7, force: true, text: "If the service is down, request /healthz." }
