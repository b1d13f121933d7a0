#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include "gradkern/core/allocator.hpp"

namespace gradkern {

/// Selects the back end of a context type. A specialisation has:
///
///     using Memory = ...;                         // a DeviceMemory
///     static Memory memory(const Context&);
///     static void run(Context&, const Problem&);  // for each problem struct in ops/
///
/// `run` receives checked problems that have something to write.
template <class Context>
struct backend_traits {};

/// What a Tensor keeps of its context, so that it can outlive it. Both copies are ordered after
/// the work already queued, and return when the host's side may be used.
template <class T>
concept DeviceMemory =
    std::copyable<T> && requires(const T& memory, void* to, const void* from, std::size_t bytes) {
      { memory.allocator() } -> std::convertible_to<Allocator>;
      memory.copy_from_host(to, from, bytes);
      memory.copy_to_host(to, from, bytes);
    };

template <class T>
concept Context = requires(T& context) {
  { backend_traits<T>::memory(context) } -> DeviceMemory;
  context.synchronize();
};

namespace detail {

template <class C>
constexpr bool require_context() {
  static_assert(Context<C>,
                "gradkern: the first argument must be a non-const context: CpuContext, "
                "CudaContext, HipContext, XpuContext, or a type with backend_traits");
  return Context<C>;
}

/// Stands in for the traits of what is no context, so that no further errors bury the first.
struct NoBackend {
  struct Memory {
    Allocator allocator() const;
    void copy_from_host(void* to, const void* from, std::size_t bytes) const;
    void copy_to_host(void* to, const void* from, std::size_t bytes) const;
  };
  static Memory memory(const auto& /*context*/) { return {}; }
};

template <class C>
using CheckedBackend = std::conditional_t<require_context<C>(), backend_traits<C>, NoBackend>;

}  // namespace detail
}  // namespace gradkern
