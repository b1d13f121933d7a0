#pragma once

// What native.py passes to a contender's library, and the clock around the call.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace bench {

struct Integers {
  const std::int64_t* values;
  std::size_t size;

  const std::int64_t* begin() const { return values; }
  const std::int64_t* end() const { return values + size; }
  std::int64_t operator[](std::size_t index) const { return values[index]; }
};

struct Array {
  void* data;
  Integers shape;
  Integers strides;
};

/// problems.py has the order of each operation's arrays and options.
struct Call {
  const char* operation;
  const Array* arrays;
  Integers options;
  /// Empty for the widest.
  const char* instruction_set;
  int threads;
  std::int64_t repeats;

  bool is(std::string_view name) const { return name == operation; }

  template <class Body>
  double time(const Body& body) const {
    const auto start = std::chrono::steady_clock::now();
    for (std::int64_t i = 0; i < repeats; ++i) {
      body();
      asm volatile("" ::: "memory");  // no repeat may be merged with the next
    }
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
};

/// In place of a time, from a contender that has no way to compute the case.
inline constexpr double unsupported = -1;

}  // namespace bench

/// The seconds that `call->repeats` calls take.
extern "C" [[gnu::visibility("default")]] double time_calls(const bench::Call* call);
