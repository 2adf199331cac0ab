#pragma once

#include "ring_buffer.h"

class MovingAverage {
 public:
  explicit MovingAverage(std::size_t window) : samples_(window) {}

  void add(double sample) { samples_.push(sample); }

  void set_window(std::size_t samples) { samples_.resize(samples); }

  double value() const {
    double sum = 0;
    for (std::size_t i = 0; i < samples_.size(); ++i) sum += samples_[i];
    return samples_.size() == 0 ? 0 : sum / samples_.size();
  }

 private:
  RingBuffer<double> samples_;
};
