- steps:
    - call: grep_search
      with: { query: "balance -=" }
  answer: Only chargeFee in src/account.js.
- steps:
    - edit: src/account.js
