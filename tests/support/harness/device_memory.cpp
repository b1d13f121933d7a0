#include "support/harness/device_memory.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

namespace test {
namespace {

constexpr std::size_t buffer_alignment = 256;

/// A vendor's solver may take gigabytes, so only the start of a block is poisoned: much of it when
/// it is new, and a little before each of the thousands of calls.
constexpr std::size_t poisoned_when_new = std::size_t{64} << 20;
constexpr std::size_t poisoned_each_call = std::size_t{256} << 10;

}  // namespace

DeviceBuffer::DeviceBuffer(const Device& device, std::size_t bytes)
    : device_(device), size_(bytes) {
  if (bytes == 0) return;
  data_ = static_cast<std::byte*>(device.allocator().allocate(bytes, buffer_alignment));
}

DeviceBuffer::~DeviceBuffer() {
  if (data_ != nullptr) device_.allocator().deallocate(data_, size_, buffer_alignment);
}

void DeviceBuffer::write(std::size_t offset, std::span<const std::byte> bytes) const {
  if (!bytes.empty()) device_.copy_from_host(data_ + offset, bytes.data(), bytes.size());
}

std::vector<std::byte> DeviceBuffer::read(std::size_t offset, std::size_t bytes) const {
  std::vector<std::byte> copy(bytes);
  if (bytes > 0) device_.copy_to_host(copy.data(), data_ + offset, bytes);
  return copy;
}

Argument::Argument(const Device& device, const Array& values, const Placement& placement)
    : view_{values.type(), nullptr, values.shape(), placement.strides} {
  for (int axis = 0; axis < view_.shape.size(); ++axis) {
    if (values.is_broadcast(axis)) view_.strides[axis] = 0;
  }
  if (values.size() > 0) lay_out(placement, 0);
  scatter(values, image_);
  upload(device);
}

Argument::Argument(const Device& device, Type type, const Dims& shape, const Placement& placement)
    : view_{type, nullptr, shape, placement.strides} {
  lay_out(placement, buffer_alignment);
  upload(device);
}

void Argument::lay_out(const Placement& placement, std::size_t guard) {
  Index before = 0;
  Index after = 0;
  for (int axis = 0; axis < view_.shape.size(); ++axis) {
    const Index reach = std::max<Index>(view_.shape[axis] - 1, 0) * view_.strides[axis];
    (reach < 0 ? before : after) += std::abs(reach);
  }
  const auto size = static_cast<Index>(info(view_.type).size);
  const auto alignment = static_cast<Index>(info(view_.type).alignment);
  origin_ = static_cast<Index>(guard) + placement.shift * alignment + before * size;
  image_ = poison(static_cast<std::size_t>(origin_ + (after + 1) * size) + guard);
}

void Argument::scatter(const Array& values, std::vector<std::byte>& image) const {
  if (values.size() == 0) return;
  const std::byte* from = values.bytes().data();
  const std::size_t size = info(view_.type).size;
  if (view_.strides == dense_strides(view_.shape)) {
    std::memcpy(image.data() + origin_, from, values.bytes().size());
    return;
  }
  const auto step = static_cast<Index>(size);
  for_each_offset(view_.shape, view_.strides, [&](Index position, Index offset) {
    std::memcpy(image.data() + (origin_ + offset * step), from + position * step, size);
  });
}

void Argument::upload(const Device& device) {
  buffer_.emplace(device, image_.size());
  buffer_->write(0, image_);
  view_.data = buffer_->data() + origin_;
}

bool Argument::is_unchanged() const { return same_bits(buffer_->read(0, image_.size()), image_); }

std::optional<Array> Argument::fetch() const {
  std::vector<std::byte> now = buffer_->read(0, image_.size());
  Array values(view_.type, view_.shape);
  // Takes elements out and puts back what was there, after which nothing may differ.
  const auto take = [&](Index position, Index offset, Index count) {
    const std::span<std::byte> to = values.bytes(position, count);
    const Index first = origin_ + offset * static_cast<Index>(info(view_.type).size);
    std::copy_n(now.begin() + first, to.size(), to.begin());
    std::copy_n(image_.begin() + first, to.size(), now.begin() + first);
  };
  if (view_.strides == dense_strides(view_.shape)) {
    take(0, 0, values.size());
  } else {
    for_each_offset(view_.shape, view_.strides,
                    [&](Index position, Index offset) { take(position, offset, 1); });
  }
  if (!same_bits(now, image_)) return std::nullopt;
  return values;
}

gk::Allocator WatchedMemory::allocator() {
  const auto allocate = [this](std::size_t bytes, std::size_t alignment) {
    void* data = device_.allocator().allocate(bytes, alignment);
    const std::vector<std::byte> filling = poison(std::min(bytes, poisoned_when_new));
    device_.copy_from_host(data, filling.data(), filling.size());
    const std::scoped_lock lock(mutex_);
    blocks_[data] = bytes;
    ++allocations_;
    return data;
  };
  const auto deallocate = [this](void* data, std::size_t bytes, std::size_t alignment) {
    const std::scoped_lock lock(mutex_);
    EXPECT_EQ(blocks_[data], bytes) << "a block was freed twice, or with another size";
    blocks_.erase(data);
    device_.allocator().deallocate(data, bytes, alignment);
  };
  return {allocate, deallocate};
}

void WatchedMemory::poison_blocks() {
  static const std::vector<std::byte> filling = poison(poisoned_each_call);
  for (const auto& [data, bytes] : blocks_) {
    device_.copy_from_host(data, filling.data(), std::min(bytes, filling.size()));
  }
}

std::size_t WatchedMemory::bytes_in_use() const {
  std::size_t total = 0;
  for (const auto& block : blocks_) total += block.second;
  return total;
}

}  // namespace test
