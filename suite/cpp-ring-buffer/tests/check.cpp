#include <cstdio>
#include <stdexcept>

#include "moving_average.h"
#include "ring_buffer.h"

#include "receipt.h"

// The items as the digits of a number, oldest first.
int digits(const RingBuffer<int>& ring) {
  int number = 0;
  for (std::size_t i = 0; i < ring.size(); ++i) number = number * 10 + ring[i];
  return number;
}

int main() {
  RingBuffer<int> ring(3);
  for (int item = 1; item <= 5; ++item) ring.push(item);
  CHECK(digits(ring) == 345);

  ring.resize(5);
  ring.push(6);
  CHECK(digits(ring) == 3456);

  ring.resize(2);
  CHECK(digits(ring) == 56);
  ring.push(7);
  CHECK(digits(ring) == 67);

  try {
    ring.resize(0);
    CHECK(!"resize(0) must throw");
  } catch (const std::invalid_argument&) {
    CHECK(digits(ring) == 67);
  }

  MovingAverage average(3);
  for (double sample : {100, 200, 1, 2, 6}) average.add(sample);
  CHECK(average.value() == 3);
  average.set_window(2);
  CHECK(average.value() == 4);

  return write_receipt();
}
