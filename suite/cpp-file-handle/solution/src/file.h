#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <utility>

// Owns a descriptor that is open for appending.
class File {
 public:
  explicit File(const char* path) : fd_(::open(path, O_WRONLY | O_CREAT | O_APPEND, 0644)) {}

  File(File&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}

  File& operator=(File&& other) noexcept {
    File taken(std::move(other));
    std::swap(fd_, taken.fd_);
    return *this;
  }

  ~File() {
    if (fd_ >= 0) ::close(fd_);
  }

  bool write(const char* text) const { return ::write(fd_, text, std::strlen(text)) >= 0; }

 private:
  int fd_;
};
