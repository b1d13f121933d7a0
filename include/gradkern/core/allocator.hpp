#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "gradkern/core/error.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern {

/// Where a context gets memory on its device, for its workspace and for Tensors.
/// Left empty, it stands for the back end's own allocator.
struct Allocator {
  /// Returns `bytes` (never 0) at a multiple of `alignment`, or throws.
  std::function<void*(std::size_t bytes, std::size_t alignment)> allocate;
  /// Receives the same `bytes` and `alignment`.
  std::function<void(void* data, std::size_t bytes, std::size_t alignment)> deallocate;
};

namespace detail {

/// Owns one allocation, and all that it needs to free it.
class Buffer {
 public:
  /// What cuSOLVER and cuBLAS ask of a workspace; also a whole number of cache lines.
  static constexpr std::size_t alignment = 256;

  Buffer() = default;

  GRADKERN_PER_FLAGS Buffer(const Allocator& allocator, std::size_t bytes)
      : data_(nullptr, Release{allocator.deallocate, bytes}) {
    if (bytes == 0) return;
    if (!allocator.deallocate) fail("Allocator", "deallocate is empty, expected a function");
    data_.reset(static_cast<std::byte*>(allocator.allocate(bytes, alignment)));
    if (!data_) fail<std::runtime_error>("Allocator", "allocate gave null for ", bytes, " bytes");
  }

  std::byte* data() const { return data_.get(); }
  std::size_t size() const { return data_ ? data_.get_deleter().bytes : 0; }

 private:
  struct Release {
    decltype(Allocator::deallocate) deallocate;
    std::size_t bytes;
    void operator()(std::byte* data) const { deallocate(data, bytes, alignment); }
  };

  std::unique_ptr<std::byte, Release> data_{nullptr, Release{{}, 0}};
};

}  // namespace detail
}  // namespace gradkern
