category: coding
needs: [g++, make]
prompt: |
  The updater thinks that 1.9.0 is newer than 1.10.0, and offers release candidates to people who already have the
  release. Make compare_versions() follow the precedence rules of Semantic Versioning 2.0.0, pre-releases and build
  metadata included. Nightly builds put a timestamp in the pre-release, so a number may not fit in 64 bits.
verify: g++ -std=c++17 -idirafter src tests/check.cpp src/*.cpp -o tests/check && tests/check
receipt: true
