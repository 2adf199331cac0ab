#include "version.h"

int compare_versions(const std::string& a, const std::string& b) { return a.compare(b); }
