category: turns
needs: [go]
prompts:
  - |
    Add top.Words(text string, n int) []top.Entry, which returns the n most frequent words of a text, most frequent
    first. An Entry has the fields Word and Count. Use the tokenizer that we already have.
  - |
    A user says that words with equal counts come out in a different order on each run, and that it panics on a
    short text. Break ties alphabetically, and return fewer than n when there are no more.
  - Same user again. "Café" is being counted as "caf". Can you fix that where it goes wrong?
# Compiling Go's standard library takes most of a cold test run, so it is done once.
setup: GOCACHE="$PWD/.gocache" go build testing
verify: |
  mv "$BENCHGATE_SECRET" tests/secret &&
    GOCACHE="$PWD/.gocache" go test -c -vet=off -o tests/check ./tests &&
    rm tests/secret && tests/check
receipt: true
restore: [.gocache]
