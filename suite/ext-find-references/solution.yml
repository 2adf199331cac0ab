- steps:
    - call: find_references
      with: { symbol: sendMail }
      gives: src/billing.js:4
    - edit: src/mail/send.js
    - edit: src/signup.js
    - edit: src/billing.js
