category: coding
needs: [go]
prompt: |
  thumbs.Render starts a goroutine for every image, which runs us out of memory, and its results come back shuffled.
  Fix pool.Map so that at most `workers` calls run at once (and that many do) and the results are in the order of
  the inputs. After a call fails, start no more, wait for those that are running, and return that first error.
# Compiling Go's standard library takes most of a cold test run, so it is done once.
setup: GOCACHE="$PWD/.gocache" go build testing
verify: |
  mv "$BENCHGATE_SECRET" tests/secret &&
    GOCACHE="$PWD/.gocache" go test -c -vet=off -o tests/check ./tests &&
    rm tests/secret && tests/check
receipt: true
restore: [.gocache]
