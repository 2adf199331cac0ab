category: modes
needs: [python3]
prompt: |
  @tester shipping.py has no tests. Cover it.
verify: python3 -I -S tests/run.py
receipt: true
