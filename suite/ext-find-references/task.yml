category: extensions
prompt: |
  Change sendMail(to, subject, body) to take one object, { to, subject, body }, and update every caller. It is imported
  under other names in places, so use the find_references tool rather than trusting a text search.
verify: benchgate-test tests/mail.test.mjs
receipt: true
