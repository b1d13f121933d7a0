#pragma once

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/context.hpp"
#include "gradkern/core/loop_nest.hpp"

namespace gradkern::detail::device {

/// The matrices that pass through the workspace at a time: enough to fill a large device many times
/// over, so that the workspace needn't grow with the batch.
inline constexpr std::int64_t slice_bytes = std::int64_t{128} << 20;

/// A pointer to set, and how many elements it needs.
template <class T>
struct Part {
  T*& pointer;
  std::int64_t count;

  std::size_t bytes() const {
    return static_cast<std::size_t>(round_up(count * std::int64_t{sizeof(T)}, Buffer::alignment));
  }
};

template <class T>
Part(T*&, std::int64_t) -> Part<T>;

/// Points each part at its own stretch of the context's workspace.
template <class Runtime, class... T>
void carve_workspace(DeviceContext<Runtime>& context, const Part<T>&... parts) {
  std::byte* next = context.workspace((parts.bytes() + ...));
  ((parts.pointer = reinterpret_cast<T*>(next), next += parts.bytes()), ...);
}

}  // namespace gradkern::detail::device
