#include <fcntl.h>

#include <cstdio>
#include <type_traits>

#include "log_set.h"

#include "receipt.h"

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
    CHECK(logs.write("one\n"));
    CHECK(open_descriptors() == before + 9);

    logs.rotate(4, "tests/rotated.log");
    CHECK(logs.write("two\n"));
    CHECK(open_descriptors() == before + 9);
  }
  CHECK(open_descriptors() == before);
  CHECK(std::fgetc(std::fopen("tests/rotated.log", "r")) == 't');
  return write_receipt();
}
