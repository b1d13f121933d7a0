#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "support/inputs/array.hpp"
#include "support/inputs/layout.hpp"

namespace test {

/// Memory that the host reaches only by copies.
class DeviceBuffer {
 public:
  DeviceBuffer(const Device& device, std::size_t bytes);
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer();

  std::byte* data() const { return data_; }
  void write(std::size_t offset, std::span<const std::byte> bytes) const;
  std::vector<std::byte> read(std::size_t offset, std::size_t bytes) const;

 private:
  const Device& device_;
  std::size_t size_;
  std::byte* data_ = nullptr;
};

/// One argument on the device, with poison in its gaps.
class Argument {
 public:
  /// An input. Nothing follows its last element, so a sanitizer sees any read past it.
  Argument(const Device& device, const Array& values, const Placement& placement);
  /// An output: all poison, with more on either side.
  Argument(const Device& device, Type type, const Dims& shape, const Placement& placement);

  const RawView& view() const { return view_; }
  bool is_unchanged() const;
  /// The elements, or nothing if a byte around them was written.
  std::optional<Array> fetch() const;

 private:
  void lay_out(const Placement& placement, std::size_t guard);
  void scatter(const Array& values, std::vector<std::byte>& image) const;
  void upload(const Device& device);

  RawView view_;
  /// The byte in the buffer at which the view's data points.
  Index origin_ = 0;
  std::vector<std::byte> image_;
  std::optional<DeviceBuffer> buffer_;
};

/// A user's allocator that counts its calls and fills its blocks with poison.
class WatchedMemory {
 public:
  explicit WatchedMemory(const Device& device) : device_(device) {}

  gk::Allocator allocator();
  /// So that a call can't lean on what the last one left in the workspace.
  void poison_blocks();
  Index allocations() const { return allocations_; }
  std::size_t bytes_in_use() const;

 private:
  const Device& device_;
  std::mutex mutex_;
  std::map<void*, std::size_t> blocks_;
  Index allocations_ = 0;
};

}  // namespace test
