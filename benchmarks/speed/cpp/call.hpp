#pragma once

// What native.py passes to a contender's library, and the CPU's clock around the call.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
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
  /// An instruction set, "no_libraries" or a routine of cuSOLVER. Empty for the default.
  const char* variant;
  int threads;
  std::int64_t repeats;
  /// A GPU has several copies of the arrays, `pitch` bytes apart. Each repeat takes the next copy,
  /// which has left the L2 cache since its last turn.
  std::size_t copies;
  std::size_t pitch;
  std::size_t first_copy;

  bool is(std::string_view name) const { return name == operation; }
  bool has_variant(std::string_view name) const { return name == variant; }

  template <class T>
  T* data(int index, std::size_t copy) const {
    return reinterpret_cast<T*>(static_cast<std::byte*>(arrays[index].data) + copy * pitch);
  }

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

/// Prints the error, and returns what stands in place of a time.
inline double failed(const std::exception& error) {
  std::fprintf(stderr, "\n%s\n", error.what());
  return -2;
}

}  // namespace bench

/// The seconds that `call->repeats` calls take.
extern "C" [[gnu::visibility("default")]] double time_calls(const bench::Call* call);
