# The secret is taken before make first runs, and handed back only when every check has passed.
secret=$(cat "$BENCHGATE_SECRET") && rm "$BENCHGATE_SECRET" || exit
set -eux

builds() {
  make
  test "$(build/till)" = "$1"
}

# Times are set back, so that an edit is newer than the build even where the clock is coarse.
edit() {
  find . -exec touch -t 202001010000 {} +
  sed "$2" "$1" > edited && cat edited > "$1"
}

rm -rf build
builds 120

find . -exec touch -t 202001010000 {} +
make
test -z "$(find build -type f -newer Makefile)"

edit src/tax/rates.h s/20/25/
builds 125

edit src/price.h s/100/200/
builds 250

set +x
printf %s "$secret" > "$BENCHGATE_RECEIPT"
