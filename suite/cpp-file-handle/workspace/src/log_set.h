#pragma once

#include <vector>

#include "file.h"

class LogSet {
 public:
  void open(const char* path) { files_.emplace_back(path); }

  // Sends what went to log number `index` to a new path.
  void rotate(std::size_t index, const char* path) {
    File fresh(path);
    files_[index] = fresh;
  }

  bool write(const char* text) const {
    bool written = true;
    for (const File& file : files_) written &= file.write(text);
    return written;
  }

 private:
  std::vector<File> files_;
};
