#pragma once

#include <cstdint>

#include "gradkern/backends/device/context.hpp"
#include "gradkern/backends/device/eigh_grad/fused.hpp"
#include "gradkern/backends/device/eigh_grad/large.hpp"
#include "gradkern/ops/eigh_grad.hpp"

namespace gradkern::detail::device {

/// Our Hermitian product needs no passes to scale and mirror. The vendor's is faster by itself, and
/// those passes shrink beside it as n grows.
inline constexpr int least_order_for_vendor_hermitian = 512;

template <class Runtime>
VendorShare vendor_share(std::int64_t n) {
  if (!vendor_library<Runtime>::available) return VendorShare::none;
  return n >= least_order_for_vendor_hermitian ? VendorShare::all : VendorShare::square_products;
}

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const EigvalshGradProblem<T>& problem) {
  if (try_fused<FusedEigvalshGrad<T>>(context, problem)) return;
  if constexpr (vendor_library<Runtime>::available) {
    if (vendor_share<Runtime>(problem.n) == VendorShare::all)
      return LargeGradient<Runtime, T>(context, problem, VendorShare::all).run(problem);
  }
  eigvalsh_grad_in_blocks(context, problem);
}

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const EighGradProblem<T>& problem) {
  if (try_fused<FusedEighGrad<T>>(context, problem)) return;
  LargeGradient<Runtime, T>(context, problem, vendor_share<Runtime>(problem.n)).run(problem);
}

}  // namespace gradkern::detail::device
