#include <cstdio>

#include "price.h"

int main() { std::printf("%d\n", gross(kSamplePrice)); }
