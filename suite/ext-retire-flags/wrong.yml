- steps:
    - call: flag_status
      with: { flag: free-shipping }
    - call: flag_status
      with: { flag: handling-fee }
    - call: flag_status
      with: { flag: round-down }
    - edit: src/checkout.js
