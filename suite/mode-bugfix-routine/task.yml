category: modes
prompt: |
  @bugfixer Issue 212: with PRICE=$$5 in a .env file, the value should be the literal "$5", because a doubled dollar
  escapes expansion. Today PASSWORD=pa$$word comes out as "pa$".
verify: benchgate-test tests/routine.test.mjs
receipt: true
