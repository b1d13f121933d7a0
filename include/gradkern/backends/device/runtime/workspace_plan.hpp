#pragma once

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/core/loop_nest.hpp"

namespace gradkern::detail::device {

/// A pointer to set, and how many elements it needs.
template <class T>
struct ScratchArray {
  T*& pointer;
  std::int64_t count;

  std::size_t bytes() const {
    return static_cast<std::size_t>(round_up(count * std::int64_t{sizeof(T)}, Buffer::alignment));
  }
};

template <class T>
ScratchArray(T*&, std::int64_t) -> ScratchArray<T>;

/// Hands out consecutive parts of some memory. With none, it only adds up their sizes.
class Carving {
 public:
  explicit Carving(std::byte* memory = nullptr) : memory_(memory) {}

  template <class... T>
  void take(const ScratchArray<T>&... arrays) {
    ((arrays.pointer = reinterpret_cast<T*>(next()), bytes_ += arrays.bytes()), ...);
  }
  std::size_t bytes() const { return bytes_; }

 private:
  std::byte* next() const { return memory_ == nullptr ? nullptr : memory_ + bytes_; }

  std::byte* memory_;
  std::size_t bytes_ = 0;
};

/// Points each array at its own part of the context's workspace.
template <class Runtime, class... T>
void carve_workspace(DeviceContext<Runtime>& context, const ScratchArray<T>&... arrays) {
  Carving(context.workspace((arrays.bytes() + ...))).take(arrays...);
}

}  // namespace gradkern::detail::device
