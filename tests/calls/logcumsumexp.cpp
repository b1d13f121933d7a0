#include "support/backends/dispatch.hpp"

namespace test::calls {

using LogcumsumexpTypes = AmongTypes<Type::float16, Type::bfloat16, Type::float32, Type::float64>;

void logcumsumexp(Device& device, View x, View y, const gk::LogcumsumexpOptions& options) {
  LogcumsumexpTypes::dispatch(device, x.type, [&]<class T>(auto& context, std::type_identity<T>) {
    gk::logcumsumexp(context, as<const T>(x), as<T>(y), options);
  });
}

RawTensor logcumsumexp(Device& device, View x, const gk::LogcumsumexpOptions& options) {
  RawTensor y;
  LogcumsumexpTypes::dispatch(device, x.type, [&]<class T>(auto& context, std::type_identity<T>) {
    y = download(gk::logcumsumexp(context, as<const T>(x), options));
  });
  return y;
}

void logcumsumexp_grad(Device& device, View x, View dy, View dx,
                       const gk::LogcumsumexpOptions& options) {
  LogcumsumexpTypes::dispatch(device, dx.type, [&]<class T>(auto& context, std::type_identity<T>) {
    gk::logcumsumexp_grad(context, as<const T>(x), as<const T>(dy), as<T>(dx), options);
  });
}

void logcumsumexp_jvp(Device& device, View x, View tx, View ty,
                      const gk::LogcumsumexpOptions& options) {
  LogcumsumexpTypes::dispatch(device, ty.type, [&]<class T>(auto& context, std::type_identity<T>) {
    gk::logcumsumexp_jvp(context, as<const T>(x), as<const T>(tx), as<T>(ty), options);
  });
}

}  // namespace test::calls
