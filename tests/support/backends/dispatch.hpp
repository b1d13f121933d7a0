#pragma once

// Turns a Device and a Type back into C++ types, for the files in tests/calls/.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <vector>

#include "support/backends/backends.hpp"
#include "support/backends/calls.hpp"

namespace test {

struct Packed8 {
  unsigned char bytes[8];
};
struct alignas(16) Aligned16 {
  unsigned char bytes[16];
};

template <Type Which>
using Element = std::tuple_element_t<
    static_cast<std::size_t>(Which),
    std::tuple<gk::float16, gk::bfloat16, float, double, std::complex<float>, std::complex<double>,
               std::uint8_t, std::int32_t, Packed8, Aligned16>>;

template <class T>
using RealOf = decltype(std::real(T{}));

template <class Context>
class DeviceOf final : public Device {
 public:
  /// Takes a function because a context need not be movable.
  template <class Make>
  explicit DeviceOf(Make make) : context_(make()) {}

  Context& context() { return context_; }

  gk::Allocator allocator() const override { return memory().allocator(); }
  void copy_from_host(void* to, const void* from, std::size_t bytes) const override {
    memory().copy_from_host(to, from, bytes);
  }
  void copy_to_host(void* to, const void* from, std::size_t bytes) const override {
    memory().copy_to_host(to, from, bytes);
  }
  void synchronize() const override { context_.synchronize(); }
  bool has_double() const override {
    if constexpr (requires { context_.limits(); }) {
      return context_.limits().has_double;
    } else {
      return true;
    }
  }

 private:
  auto memory() const { return gk::backend_traits<Context>::memory(context_); }

  Context context_;
};

template <class Entry, Type Candidate, class Function>
bool call_if_matching(Device& device, Type type, Function& function) {
  if constexpr (Entry::takes(Candidate)) {
    auto* typed = dynamic_cast<DeviceOf<typename Entry::Context>*>(&device);
    if (typed != nullptr && type == Candidate) {
      function(typed->context(), std::type_identity<Element<Candidate>>{});
      return true;
    }
  }
  return false;
}

template <Type... Candidates>
struct AmongTypes {
  /// Calls `function(context, std::type_identity<element type>)`.
  template <class Function>
  static void dispatch(Device& device, Type type, Function function) {
    if (!among_backends(backend_list, device, type, function)) {
      gk::detail::fail<std::logic_error>("tests", "this element type was not built");
    }
  }

 private:
  template <class... Entries, class Function>
  static bool among_backends(const std::tuple<Entries...>& /*list*/, Device& device, Type type,
                             Function& function) {
    return (among_types<Entries>(device, type, function) || ...);
  }

  template <class Entry, class Function>
  static bool among_types(Device& device, Type type, Function& function) {
    return (call_if_matching<Entry, Candidates>(device, type, function) || ...);
  }
};

using MatrixTypes = AmongTypes<Type::float32, Type::float64, Type::complex64, Type::complex128>;

// These two are static because tests/guest links files with different flags into one program.

template <class T>
static gk::TensorView<T> as(const RawView& view) {
  return {static_cast<T*>(view.data), view.shape, view.strides};
}

template <class T, class Context>
static RawTensor download(const gk::Tensor<T, Context>& tensor) {
  const std::vector<T> values = tensor.to_host();
  const auto* first = reinterpret_cast<const std::byte*>(values.data());
  return {tensor.shape(), {first, first + values.size() * sizeof(T)}};
}

}  // namespace test
