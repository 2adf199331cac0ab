category: coding
needs: [go]
prompt: |
  Now and then a log line carries another request's fields. It seems to happen when two loggers are derived from the
  same parent. Find the cause and fix it. While you are in there, a field that is set again should replace the
  earlier value in its original position instead of appearing twice.
# Compiling Go's standard library takes most of a cold test run, so it is done once.
setup: GOCACHE="$PWD/.gocache" go build testing
verify: GOCACHE="$PWD/.gocache" go test -v -vet=off -count=1 -timeout=20s ./tests | tee tests.log && grep -qx PASS tests.log
