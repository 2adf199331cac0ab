category: terminal
needs: [chromium]
prompt: |
  Clicking "Size" in index.html puts 10 kB before 9 kB and 1 MB before both. Sort that column by the real size, which
  each cell has in data-bytes. A second click on the same heading should reverse the order, a click on another starts
  ascending again, and only the sorted heading should have aria-sort. Check it in headless Chromium if you can.
verify: benchgate-test tests/page.test.mjs
receipt: true
