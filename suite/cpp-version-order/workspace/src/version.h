#pragma once

#include <string>

// Negative if `a` is older than `b`, positive if it is newer, and 0 if neither is. Both must be valid versions.
int compare_versions(const std::string& a, const std::string& b);
