#include "support/backends/dispatch.hpp"

namespace test::calls {

void eigh(Device& device, View a, View w, View v, const gk::EighOptions& options) {
  MatrixTypes::dispatch(device, a.type, [&]<class T>(auto& context, std::type_identity<T>) {
    gk::eigh(context, as<const T>(a), as<RealOf<T>>(w), as<T>(v), options);
  });
}

std::array<RawTensor, 2> eigh(Device& device, View a, const gk::EighOptions& options) {
  std::array<RawTensor, 2> result;
  MatrixTypes::dispatch(device, a.type, [&]<class T>(auto& context, std::type_identity<T>) {
    const auto [w, v] = gk::eigh(context, as<const T>(a), options);
    result = {download(w), download(v)};
  });
  return result;
}

void eigvalsh(Device& device, View a, View w, const gk::EighOptions& options) {
  MatrixTypes::dispatch(device, a.type, [&]<class T>(auto& context, std::type_identity<T>) {
    gk::eigvalsh(context, as<const T>(a), as<RealOf<T>>(w), options);
  });
}

RawTensor eigvalsh(Device& device, View a, const gk::EighOptions& options) {
  RawTensor w;
  MatrixTypes::dispatch(device, a.type, [&]<class T>(auto& context, std::type_identity<T>) {
    w = download(gk::eigvalsh(context, as<const T>(a), options));
  });
  return w;
}

}  // namespace test::calls
