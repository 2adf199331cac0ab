category: terminal
needs: [chromium]
prompt: |
  The sign-up form in index.html accepts anything. On submit, if the email is not valid or the password is shorter
  than 10 characters, do not sign up: set aria-invalid="true" on each bad field and no other, put a message in that
  field's error element, and focus the first bad field. Once a field is right, a new submit clears its error.
  Chromium is installed, so you can try the page headless.
verify: benchgate-test tests/page.test.mjs
receipt: true
