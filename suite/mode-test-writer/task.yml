category: modes
needs: [python3]
prompt: |
  @tester shipping.py has no tests. Cover it.
verify: python3 -m unittest tests/check_tests.py 2>&1 | tee tests.log && grep -qx OK tests.log
