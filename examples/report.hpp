#pragma once

#include <cmath>
#include <cstdio>
#include <string>

inline void print_heading(const char* title) {
  std::printf("%s\n  %-24s %18s %18s\n", title, "", "computed", "published");
}

/// Prints an answer beside the published one, and says whether they agree to `decimals`.
inline bool report(const std::string& name, double computed, double published, int decimals) {
  const bool agrees = std::abs(computed - published) <= std::pow(10, -decimals) / 2;
  std::printf("  %-24s %18.*f %18.*f%s\n", name.c_str(), decimals, computed, decimals, published,
              agrees ? "" : "  WRONG");
  return agrees;
}
