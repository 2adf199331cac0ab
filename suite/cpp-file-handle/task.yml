category: coding
needs: [g++, make]
prompt: |
  With more than one log open, LogSet writes to closed descriptors: File closes its descriptor whenever the vector
  grows and copies it. Make File move-only, with moves that cannot throw, so that every descriptor is closed exactly
  once and none leaks. LogSet::rotate() must work afterwards too.
verify: g++ -std=c++17 -idirafter src tests/check.cpp -o tests/check && tests/check
receipt: true
