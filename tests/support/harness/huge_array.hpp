#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#if defined(__linux__)
#include <sys/mman.h>
#endif

#include "support/harness/device_memory.hpp"

namespace test {

/// Elements on the device, too many to copy to the host.
class HugeArray {
 public:
  /// Comes from the allocator of `memory`, and is read after the work queued on `device`.
  HugeArray(const Device& memory, const Device& device, bool huge_pages, Type type, Index size)
      : device_(device), type_(type), size_(size), buffer_(memory, bytes(size)) {
    if (huge_pages) ask_for_huge_pages();
  }

  RawView view(const Dims& shape) const { return view(shape, dense_strides(shape)); }
  RawView view(const Dims& shape, const Dims& strides, Index first = 0) const {
    return {type_, buffer_.data() + bytes(first), shape, strides};
  }

  void write(Index first, std::span<const std::byte> values) {
    buffer_.write(bytes(first), values.first(std::min(values.size(), bytes(size_ - first))));
  }
  void fill(const Array& pattern) {
    for (Index first = 0; first < size_; first += pattern.size()) write(first, pattern.bytes());
  }

  Array read(Index first, const Dims& shape) const { return read(first, shape, type_); }
  /// As another type of the same size.
  Array read(Index first, const Dims& shape, Type type) const {
    device_.synchronize();
    return {type, RawTensor{shape, buffer_.read(bytes(first), bytes(product(shape)))}};
  }
  Real operator[](Index position) const { return read(position, {}).real(0); }

 private:
  /// For memory on the host, where faults on small pages would take as long as the kernels.
  void ask_for_huge_pages() const {
#if defined(MADV_HUGEPAGE)
    constexpr std::size_t page = std::size_t{2} << 20;
    const std::size_t lead = page - reinterpret_cast<std::uintptr_t>(buffer_.data()) % page;
    madvise(buffer_.data() + lead, (bytes(size_) - lead) / page * page, MADV_HUGEPAGE);
#endif
  }

  std::size_t bytes(Index count) const {
    return static_cast<std::size_t>(count) * info(type_).size;
  }

  const Device& device_;
  Type type_;
  Index size_;
  DeviceBuffer buffer_;
};

}  // namespace test
