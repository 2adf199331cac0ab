category: coding
needs: [python3]
prompt: |
  Clients get past our rate limit by bursting at the end of one window and the start of the next. Make it a true
  sliding window: a request is allowed if fewer than `limit` requests of that client were allowed in the last
  `window` seconds (one that is exactly `window` seconds old no longer counts). Refused requests do not count.
  The 429's Retry-After should be the whole seconds, rounded up, until a request would be allowed.
verify: python3 -I -S tests/run.py
receipt: true
