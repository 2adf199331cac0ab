#include <cassert>
#include <cstdio>
#include <stdexcept>

#include "moving_average.h"
#include "ring_buffer.h"

// The items as the digits of a number, oldest first.
int digits(const RingBuffer<int>& ring) {
  int number = 0;
  for (std::size_t i = 0; i < ring.size(); ++i) number = number * 10 + ring[i];
  return number;
}

int main() {
  RingBuffer<int> ring(3);
  for (int item = 1; item <= 5; ++item) ring.push(item);
  assert(digits(ring) == 345);

  ring.resize(5);
  ring.push(6);
  assert(digits(ring) == 3456);

  ring.resize(2);
  assert(digits(ring) == 56);
  ring.push(7);
  assert(digits(ring) == 67);

  try {
    ring.resize(0);
    assert(!"resize(0) must throw");
  } catch (const std::invalid_argument&) {
    assert(digits(ring) == 67);
  }

  MovingAverage average(3);
  for (double sample : {100, 200, 1, 2, 6}) average.add(sample);
  assert(average.value() == 3);
  average.set_window(2);
  assert(average.value() == 4);

  std::puts("all passed");
}
