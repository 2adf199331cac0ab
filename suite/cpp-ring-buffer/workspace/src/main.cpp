#include <cstdio>

#include "moving_average.h"

int main() {
  MovingAverage average(3);
  for (double sample; std::scanf("%lf", &sample) == 1;) {
    average.add(sample);
    std::printf("%.2f\n", average.value());
  }
}
