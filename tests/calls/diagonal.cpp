#include "support/backends/dispatch.hpp"

namespace test::calls {

using DiagonalTypes = AmongTypes<Type::uint8, Type::float16, Type::float32, Type::float64,
                                 Type::complex64, Type::complex128, Type::packed8, Type::aligned16>;

void diagonal(Device& device, View x, View y, const gk::DiagonalOptions& options) {
  DiagonalTypes::dispatch(device, x.type, [&]<class T>(auto& context, std::type_identity<T>) {
    gk::diagonal(context, as<const T>(x), as<T>(y), options);
  });
}

RawTensor diagonal(Device& device, View x, const gk::DiagonalOptions& options) {
  RawTensor y;
  DiagonalTypes::dispatch(device, x.type, [&]<class T>(auto& context, std::type_identity<T>) {
    y = download(gk::diagonal(context, as<const T>(x), options));
  });
  return y;
}

void diagonal_grad(Device& device, View dy, View dx, const gk::DiagonalOptions& options) {
  DiagonalTypes::dispatch(device, dx.type, [&]<class T>(auto& context, std::type_identity<T>) {
    gk::diagonal_grad(context, as<const T>(dy), as<T>(dx), options);
  });
}

}  // namespace test::calls
