#pragma once

#include <cstddef>
#include <map>
#include <span>

#include "common/fault.hpp"
#include "common/lanes.hpp"

namespace emulator {

/// Fills what no one has written: NaN as a number, and far out of range as an address.
inline constexpr std::byte poison{0xff};

/// The bytes at `offset` in a work-group's local memory, or a thread's private memory.
inline std::byte* checked_access(const char* name, std::span<std::byte> memory, u64 offset,
                                 std::size_t bytes) {
  if (offset > memory.size() || bytes > memory.size() - offset) {
    fault("out of bounds: ", bytes, " bytes at ", static_cast<i64>(offset), " in ", memory.size(),
          " bytes of ", name, " memory");
  }
  return memory.data() + offset;
}

/// A device's allocations. Their addresses are the host's.
class GlobalMemory {
 public:
  /// Null if there isn't enough.
  std::byte* allocate(std::size_t bytes);
  /// Whether `data` was an allocation.
  bool free(void* data);
  bool contains(const void* data) const;

  /// Faults unless the bytes lie inside one allocation.
  std::byte* access(u64 address, std::size_t bytes) {
    const u64 offset = address - reinterpret_cast<u64>(recent_.data());
    if (offset < recent_.size() && bytes <= recent_.size() - offset) return recent_.data() + offset;
    return search(address, bytes);
  }
  std::byte* access(const void* data, std::size_t bytes) {
    return access(reinterpret_cast<u64>(data), bytes);
  }

 private:
  /// The last allocation that starts at or before `address`; empty if there is none.
  std::span<std::byte> before(u64 address) const;
  std::byte* search(u64 address, std::size_t bytes);

  std::map<u64, std::span<std::byte>> blocks_;
  std::span<std::byte> recent_;
};

}  // namespace emulator
