category: terminal
prompt: |
  The API client treats HTTP 429 as an unknown error. Add it to the error catalogue as RateLimited, with the
  message "Too many requests", and make it retryable. Leave the repository in a state that CI would accept.
verify: benchgate-test tests/errors.test.mjs
receipt: true
