#include "version.h"

#include <string_view>

namespace {

// Removes and returns what comes before `separator`.
std::string_view take(std::string_view& text, char separator) {
  const auto end = text.find(separator);
  const auto part = text.substr(0, end);
  text.remove_prefix(end == text.npos ? text.size() : end + 1);
  return part;
}

bool is_number(std::string_view text) { return text.find_first_not_of("0123456789") == text.npos; }

// Numbers have no leading zeros, so the longer is the larger.
int compare_identifiers(std::string_view a, std::string_view b) {
  if (is_number(a) != is_number(b)) return is_number(a) ? -1 : 1;
  if (is_number(a) && a.size() != b.size()) return a.size() < b.size() ? -1 : 1;
  return a.compare(b);
}

int compare_dotted(std::string_view a, std::string_view b) {
  while (!a.empty() && !b.empty()) {
    if (const int order = compare_identifiers(take(a, '.'), take(b, '.'))) return order;
  }
  return b.empty() - a.empty();
}

}  // namespace

int compare_versions(const std::string& a, const std::string& b) {
  std::string_view left = a, right = b;
  left = take(left, '+');
  right = take(right, '+');
  if (const int order = compare_dotted(take(left, '-'), take(right, '-'))) return order;
  if (left.empty() || right.empty()) return left.empty() - right.empty();
  return left.compare(right);
}
