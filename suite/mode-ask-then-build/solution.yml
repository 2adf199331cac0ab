- steps:
    - call: grep_search
      with: { query: balance }
      gives: closing.js
  answer: chargeFee in src/account.js, and closeAccount in src/closing.js.
- steps:
    - edit: src/account.js
    - edit: src/closing.js
