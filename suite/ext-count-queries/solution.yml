- steps:
    - call: profile_page
      gives: 7 queries
    - edit: src/orders-page.js
    - call: profile_page
      gives: 3 queries
