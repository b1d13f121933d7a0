#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "gradkern/core/allocator.hpp"
#include "gradkern/core/checks.hpp"
#include "gradkern/core/context.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/core/tensor_view.hpp"

namespace gradkern {

/// Owns uninitialised row-major memory on a context's device. It may outlive the context.
template <class T, class C>
class Tensor {
  static_assert(std::is_trivially_copyable_v<T>, "gradkern: elements must be trivially copyable");
  using Backend = detail::CheckedBackend<C>;

 public:
  GRADKERN_PER_FLAGS Tensor(const C& context, const Dims& shape)
      : memory_(Backend::memory(context)),
        buffer_(memory_.allocator(), detail::checked_bytes("Tensor", "shape", shape, sizeof(T))),
        view_(reinterpret_cast<T*>(buffer_.data()), shape) {}

  GRADKERN_PER_FLAGS Tensor(Tensor&& other) noexcept
      : memory_(other.memory_),  // NOLINT(performance-move-constructor-init): `other` stays usable
        buffer_(std::move(other.buffer_)),
        view_(std::exchange(other.view_, empty_view())) {}

  GRADKERN_PER_FLAGS Tensor& operator=(Tensor&& other) noexcept {
    memory_ = other.memory_;
    buffer_ = std::move(other.buffer_);
    view_ = std::exchange(other.view_, empty_view());
    return *this;
  }

  TensorView<T> view() { return view_; }
  TensorView<const T> view() const { return view_; }
  operator TensorView<T>() & { return view_; }
  operator TensorView<const T>() const& { return view_; }

  T* data() { return view_.data(); }
  const T* data() const { return view_.data(); }
  int rank() const { return view_.rank(); }
  const Dims& shape() const { return view_.shape(); }
  const Dims& strides() const { return view_.strides(); }
  std::int64_t size() const { return view_.size(); }

  GRADKERN_PER_FLAGS void copy_from_host(std::span<const T> values) {
    if (values.size() != count()) {
      detail::fail("Tensor::copy_from_host", "values has ", values.size(), " elements, expected ",
                   count(), " for shape ", shape());
    }
    if (count() > 0) memory_.copy_from_host(data(), values.data(), buffer_.size());
  }

  /// Waits for the work queued on the context, and returns the elements in row-major order.
  GRADKERN_PER_FLAGS std::vector<T> to_host() const {
    if (count() == 0) return {};
    if constexpr (std::is_same_v<T, bool>) {
      std::vector<unsigned char> bytes(count());  // vector<bool> packs its bits
      memory_.copy_to_host(bytes.data(), data(), buffer_.size());
      return {bytes.begin(), bytes.end()};
    } else {
      std::vector<T> values(count());
      memory_.copy_to_host(values.data(), data(), buffer_.size());
      return values;
    }
  }

 private:
  static TensorView<T> empty_view() { return {nullptr, {0}}; }
  std::size_t count() const { return buffer_.size() / sizeof(T); }

  typename Backend::Memory memory_;
  detail::Buffer buffer_;
  TensorView<T> view_;
};

}  // namespace gradkern
