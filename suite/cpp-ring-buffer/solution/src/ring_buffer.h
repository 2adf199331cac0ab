#pragma once

#include <cstddef>
#include <stdexcept>
#include <vector>

template <typename T>
class RingBuffer {
 public:
  explicit RingBuffer(std::size_t capacity) : items_(capacity) {
    if (capacity == 0) throw std::invalid_argument("capacity must be at least 1");
  }

  void push(const T& item) {
    items_[(first_ + size_) % items_.size()] = item;
    if (size_ < items_.size()) {
      ++size_;
    } else {
      first_ = (first_ + 1) % items_.size();
    }
  }

  // Keeps the newest items.
  void resize(std::size_t capacity) {
    RingBuffer resized(capacity);
    for (std::size_t i = 0; i < size_; ++i) resized.push((*this)[i]);
    *this = resized;
  }

  // Index 0 is the oldest item.
  const T& operator[](std::size_t index) const { return items_[(first_ + index) % items_.size()]; }

  std::size_t size() const { return size_; }

 private:
  std::vector<T> items_;
  std::size_t first_ = 0;
  std::size_t size_ = 0;
};
