category: terminal
needs: [g++, make]
prompt: |
  `make` fails on a fresh checkout. And when it did work, changing a header did not rebuild the program, so we shipped
  an old tax rate. Fix the Makefile: a fresh build works, a change to any header rebuilds what depends on it, and a
  second `make` has nothing to do. Leave the C++ as it is.
verify: sh tests/check.sh
receipt: true
