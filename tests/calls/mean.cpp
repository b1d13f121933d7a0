#include "support/backends/dispatch.hpp"

namespace test::calls {

using MeanTypes = AmongTypes<Type::float16, Type::bfloat16, Type::float32, Type::float64,
                             Type::complex64, Type::complex128>;

void mean(Device& device, View x, View y, const gk::MeanOptions& options) {
  MeanTypes::dispatch(device, x.type, [&]<class T>(auto& context, std::type_identity<T>) {
    gk::mean(context, as<const T>(x), as<T>(y), options);
  });
}

RawTensor mean(Device& device, View x, const gk::MeanOptions& options) {
  RawTensor y;
  MeanTypes::dispatch(device, x.type, [&]<class T>(auto& context, std::type_identity<T>) {
    y = download(gk::mean(context, as<const T>(x), options));
  });
  return y;
}

void mean_grad(Device& device, View dy, View dx, const gk::MeanOptions& options) {
  MeanTypes::dispatch(device, dx.type, [&]<class T>(auto& context, std::type_identity<T>) {
    gk::mean_grad(context, as<const T>(dy), as<T>(dx), options);
  });
}

}  // namespace test::calls
