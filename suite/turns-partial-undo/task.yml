category: turns
prompts:
  - |
    Three changes to the password rules: raise the minimum length to 12, demand at least one digit, and refuse a
    password that contains the user's name in any letter case. Each broken rule adds one message to the result.
  - Our security team objects to the second of those. Take it out again, and keep the rest.
  - Update the hint that the form shows, so that it gives the length we settled on.
setup: npm install --no-package-lock --no-audit
verify: node_modules/.bin/tsc -p tests && benchgate-test tests/password.test.mjs
receipt: true
restore: [node_modules, verified]
