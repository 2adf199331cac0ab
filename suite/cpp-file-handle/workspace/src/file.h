#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

// Owns a descriptor that is open for appending.
class File {
 public:
  explicit File(const char* path) : fd_(::open(path, O_WRONLY | O_CREAT | O_APPEND, 0644)) {}

  ~File() { ::close(fd_); }

  bool write(const char* text) const { return ::write(fd_, text, std::strlen(text)) >= 0; }

 private:
  int fd_;
};
