category: turns
needs: [python3]
prompts:
  - Why does a customer's second invoice also contain the lines of their first? Only explain it. Do not change anything yet.
  - Right. Fix that, and anywhere else in the project that makes the same mistake.
verify: python3 -I -S tests/run.py
receipt: true
