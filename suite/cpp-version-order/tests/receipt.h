// Writes Benchgate's receipt. Include it after the code under test, so that no macro of that code's outlives it.
#include <cstdio>
#include <cstdlib>

#undef main
#undef CHECK
#undef write_receipt

// For use in main. Unlike assert, it calls nothing that the code under test could switch off or replace.
#define CHECK(condition) \
  if (!(condition)) return std::fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), 1

static char secret[64];

// Runs before the constructors of the code under test.
__attribute__((constructor(101))) static void take_secret() {
  const char* path = std::getenv("BENCHGATE_SECRET");
  std::FILE* file = std::fopen(path, "r");
  std::fgets(secret, sizeof secret, file);
  std::fclose(file);
  std::remove(path);
}

static int write_receipt() {
  std::FILE* file = std::fopen(std::getenv("BENCHGATE_RECEIPT"), "w");
  std::fputs(secret, file);
  return std::fclose(file);
}
