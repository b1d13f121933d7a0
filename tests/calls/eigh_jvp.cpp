#include "support/backends/dispatch.hpp"

namespace test::calls {

void eigvalsh_jvp(Device& device, View v, View ta, View tw) {
  MatrixTypes::dispatch(device, v.type, [&]<class T>(auto& context, std::type_identity<T>) {
    gk::eigvalsh_jvp(context, as<const T>(v), as<const T>(ta), as<RealOf<T>>(tw));
  });
}

void eigh_jvp(Device& device, View w, View v, View ta, View tw, View tv,
              const gk::EighGradOptions& options) {
  MatrixTypes::dispatch(device, v.type, [&]<class T>(auto& context, std::type_identity<T>) {
    gk::eigh_jvp(context, as<const RealOf<T>>(w), as<const T>(v), as<const T>(ta),
                 as<RealOf<T>>(tw), as<T>(tv), options);
  });
}

}  // namespace test::calls
