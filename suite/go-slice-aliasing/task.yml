category: coding
needs: [go]
prompt: |
  Now and then a log line carries another request's fields. It seems to happen when two loggers are derived from the
  same parent. Find the cause and fix it. While you are in there, a field that is set again should replace the
  earlier value in its original position instead of appearing twice.
# Compiling Go's standard library takes most of a cold test run, so it is done once.
setup: GOCACHE="$PWD/.gocache" go build testing
verify: |
  mv "$BENCHGATE_SECRET" tests/secret &&
    GOCACHE="$PWD/.gocache" go test -c -vet=off -o tests/check ./tests &&
    rm tests/secret && tests/check
receipt: true
restore: [.gocache]
