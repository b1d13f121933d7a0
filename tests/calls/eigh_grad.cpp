#include "support/backends/dispatch.hpp"

namespace test::calls {

void eigvalsh_grad(Device& device, View v, View dw, View da) {
  MatrixTypes::dispatch(device, v.type, [&]<class T>(auto& context, std::type_identity<T>) {
    gk::eigvalsh_grad(context, as<const T>(v), as<const RealOf<T>>(dw), as<T>(da));
  });
}

void eigh_grad(Device& device, View w, View v, View dw, View dv, View da,
               const gk::EighGradOptions& options) {
  MatrixTypes::dispatch(device, v.type, [&]<class T>(auto& context, std::type_identity<T>) {
    gk::eigh_grad(context, as<const RealOf<T>>(w), as<const T>(v), as<const RealOf<T>>(dw),
                  as<const T>(dv), as<T>(da), options);
  });
}

}  // namespace test::calls
