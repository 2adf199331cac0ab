category: coding
prompt: |
  Make Emitter generic over a map of event names to payloads, as in `new Emitter<{ saved: { id: number } }>()`, so
  that an unknown event or a wrong payload is a compile error in on(), off() and emit(). Our event maps are often
  interfaces. Add a once() too, whose listener off() can remove before it fires. While you are there: a listener that
  removes itself makes the next one miss the event. Fix that.
setup: npm install --no-package-lock --no-audit
verify: node_modules/.bin/tsc -p tests && benchgate-test tests/emitter.test.mjs
receipt: true
restore: [node_modules, verified]
