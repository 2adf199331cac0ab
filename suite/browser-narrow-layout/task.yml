category: terminal
needs: [chromium]
prompt: |
  On a 360px phone, index.html scrolls sideways. Below 600px, put the sidebar above the article. At any width the page
  itself must not scroll sideways: the long link should wrap, and the code block should keep its lines and scroll by
  itself. Do not hide anything, and keep the 200px sidebar beside the article on wide screens. Chromium is installed.
verify: benchgate-test tests/page.test.mjs
receipt: true
