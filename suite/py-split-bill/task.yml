category: coding
needs: [python3]
prompt: |
  Splitting a bill of 100.00 three ways loses a cent. Make split() always add up to the total: round every share
  down to a cent, then give the cents that are left to the shares that lost most, earlier people first on a tie.
  A refund (a negative total) must mirror the bill exactly. balances() should then always sum to zero.
verify: python3 -I -S tests/run.py
receipt: true
