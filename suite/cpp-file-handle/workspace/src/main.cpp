#include "log_set.h"

int main(int argc, char** argv) {
  LogSet logs;
  for (int i = 1; i < argc; ++i) logs.open(argv[i]);
  return logs.write("started\n") ? 0 : 1;
}
