#include <cstdio>

#include "version.h"

// Usage: updater INSTALLED AVAILABLE...
int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const char* best = argv[1];
  for (int i = 2; i < argc; ++i) {
    if (compare_versions(argv[i], best) > 0) best = argv[i];
  }
  std::puts(best);
}
