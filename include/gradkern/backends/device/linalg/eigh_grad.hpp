#pragma once

#include <cstdint>

#include "gradkern/backends/device/linalg/eigh_grad/fused.hpp"
#include "gradkern/backends/device/linalg/eigh_grad/large.hpp"
#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/ops/eigh_grad.hpp"

namespace gradkern::detail::device {

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const EigvalshGradProblem<T>& problem) {
  if (try_fused<FusedEigvalshGrad<T>>(context, problem)) return;
  if constexpr (vendor_library<Runtime>::available) {
    if (vendor_share<Runtime>(problem.n) == VendorShare::all)
      return eigvalsh_grad_by_vendor(context, problem);
  }
  eigvalsh_grad_in_blocks(context, problem);
}

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const EighGradProblem<T>& problem) {
  if (try_fused<FusedEighGrad<T>>(context, problem)) return;
  eigh_grad_in_products(context, problem);
}

}  // namespace gradkern::detail::device
