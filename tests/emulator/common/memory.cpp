#include "common/memory.hpp"

#include <algorithm>
#include <cstdlib>

namespace emulator {

std::byte* GlobalMemory::allocate(std::size_t bytes) {
  constexpr std::size_t capacity = std::size_t{16} << 30;
  constexpr std::size_t alignment = 256;
  // So that an access a little outside one allocation doesn't land in the next.
  constexpr std::size_t gap = 4096;
  // The host gives a huge allocation pages only where it is touched.
  constexpr std::size_t most_poisoned = std::size_t{64} << 20;
  if (bytes > capacity) return nullptr;
  auto* data =
      static_cast<std::byte*>(std::aligned_alloc(alignment, (bytes + gap) / alignment * alignment));
  if (data == nullptr) return nullptr;
  std::fill_n(data, std::min(bytes, most_poisoned), poison);
  blocks_[reinterpret_cast<u64>(data)] = {data, bytes};
  return data;
}

bool GlobalMemory::free(void* data) {
  if (blocks_.erase(reinterpret_cast<u64>(data)) == 0) return false;
  recent_ = {};
  std::free(data);
  return true;
}

bool GlobalMemory::contains(const void* data) const {
  const std::span block = before(reinterpret_cast<u64>(data));
  return !block.empty() && data < block.data() + block.size();
}

std::span<std::byte> GlobalMemory::before(u64 address) const {
  const auto after = blocks_.upper_bound(address);
  return after == blocks_.begin() ? std::span<std::byte>() : std::prev(after)->second;
}

std::byte* GlobalMemory::search(u64 address, std::size_t bytes) {
  recent_ = before(address);
  return checked_access("global", recent_, address - reinterpret_cast<u64>(recent_.data()), bytes);
}

}  // namespace emulator
