- steps:
    - call: get_problems
      gives: broken link config.md#proxy
    - edit: docs/index.md
    - edit: docs/guides/install.md
    - call: get_problems
      gives: No problems.
