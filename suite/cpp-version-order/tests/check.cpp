#include <cstdio>
#include <iterator>

#include "version.h"

#include "receipt.h"

int main() {
  const char* rising[] = {
      "1.9.0", "1.10.0-7", "1.10.0-12", "1.10.0-1a", "1.10.0-alpha", "1.10.0-alpha.3", "1.10.0-alpha.x",
      "1.10.0-alpha-2", "1.10.0-nightly.99999999999999999999", "1.10.0-nightly.202603010930000000000",
      "1.10.0-rc.2", "1.10.0-rc.11+old", "1.10.0", "1.10.1+build-5", "2.0.0", "10.0.0",
  };
  for (std::size_t older = 0; older < std::size(rising); ++older) {
    CHECK(compare_versions(rising[older], rising[older]) == 0);
    for (std::size_t newer = older + 1; newer < std::size(rising); ++newer) {
      if (compare_versions(rising[older], rising[newer]) < 0 && compare_versions(rising[newer], rising[older]) > 0) continue;
      std::fprintf(stderr, "%s must be older than %s\n", rising[older], rising[newer]);
      return 1;
    }
  }
  CHECK(compare_versions("1.2.3+linux-x64", "1.2.3") == 0);
  return write_receipt();
}
