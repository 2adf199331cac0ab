category: coding
prompt: |
  Searching our help centre for "c++" throws, and searching for "amp" garbles titles that contain "&".
  Fix the highlighting: terms match literally and ignoring case, the title keeps its own case and is always
  HTML-escaped, and where two terms match at one place the longer is marked.
verify: benchgate-test tests/results.test.mjs
receipt: true
