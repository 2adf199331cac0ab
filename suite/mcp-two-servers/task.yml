category: mcp
prompt: |
  Audit requirements.txt with the advisories server. Move each affected package to the lowest release that no advisory
  covers and that has not been withdrawn, which the index server can tell you. Leave the other pins alone.
setup: npm install --no-package-lock --no-audit
verify: benchgate-test tests/pins.test.mjs
receipt: true
