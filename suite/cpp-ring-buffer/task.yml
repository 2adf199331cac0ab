category: coding
needs: [g++, make]
prompt: |
  The moving average goes wrong once more samples have arrived than its window holds. RingBuffer is meant to
  overwrite its oldest item when it is full. Fix that, and add RingBuffer::resize(capacity), which keeps the newest
  items in order. Expose it as MovingAverage::set_window(samples). A capacity of 0 throws std::invalid_argument.
verify: g++ -std=c++17 -D_GLIBCXX_ASSERTIONS -idirafter src tests/check.cpp -o tests/check && tests/check
receipt: true
