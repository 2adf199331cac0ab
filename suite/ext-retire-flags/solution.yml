- steps:
    - call: flag_status
      with: { flag: free-shipping }
    - call: flag_status
      with: { flag: handling-fee }
    - call: flag_status
      with: { flag: round-down }
      gives: "production-us: 25%"
    - edit: src/checkout.js
