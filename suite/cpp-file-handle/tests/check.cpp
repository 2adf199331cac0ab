#include <fcntl.h>

#include <cassert>
#include <cstdio>
#include <type_traits>

#include "log_set.h"

static_assert(!std::is_copy_constructible_v<File> && !std::is_copy_assignable_v<File>);
static_assert(std::is_nothrow_move_constructible_v<File> && std::is_nothrow_move_assignable_v<File>);

int open_descriptors() {
  int count = 0;
  for (int fd = 0; fd < 256; ++fd) count += fcntl(fd, F_GETFD) != -1;
  return count;
}

int main() {
  const int before = open_descriptors();
  {
    LogSet logs;
    for (int i = 0; i < 9; ++i) logs.open("/dev/null");
    assert(logs.write("one\n"));
    assert(open_descriptors() == before + 9);

    logs.rotate(4, "tests/rotated.log");
    assert(logs.write("two\n"));
    assert(open_descriptors() == before + 9);
  }
  assert(open_descriptors() == before);
  assert(std::fgetc(std::fopen("tests/rotated.log", "r")) == 't');
  std::puts("all passed");
}
