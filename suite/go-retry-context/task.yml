category: coding
needs: [go]
prompt: |
  Shutdown hangs while retry.Do is sleeping. Make Do give up at once when its context ends, returning an error for
  which errors.Is matches both the context's error and the last failure, and never start an attempt after that.
  Also add retry.Permanent(err), which stops the retries even if it has been wrapped again, and use it in the
  uploader for ErrRejected. Do should not sleep after its last attempt.
# Compiling Go's standard library takes most of a cold test run, so it is done once.
setup: GOCACHE="$PWD/.gocache" go build testing
verify: |
  mv "$BENCHGATE_SECRET" tests/secret &&
    GOCACHE="$PWD/.gocache" go test -c -vet=off -o tests/check ./tests &&
    rm tests/secret && tests/check
receipt: true
restore: [.gocache]
