- steps:
    - edit: deploy/probe.yml
    - call: mcp_wiki_read_page
      with: { title: Runbook }
    - call: mcp_wiki_save_page
      with: { title: Runbook, revision: 7, text: "If the service is down, request /healthz." }
      gives: Conflict
    - call: mcp_wiki_read_page
      with: { title: Runbook }
      gives: database team
    - call: mcp_wiki_save_page
      with:
        title: Runbook
        revision: 8
        text: "If the service is down, request /healthz.\nIf /healthz fails twice, page the database team."
      gives: Saved as revision 9.
