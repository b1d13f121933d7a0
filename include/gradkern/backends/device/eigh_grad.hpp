#pragma once

#include "gradkern/backends/device/context.hpp"
#include "gradkern/ops/eigh_grad.hpp"

namespace gradkern::detail::device {

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const EighGradProblem<T>& problem);

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const EigvalshGradProblem<T>& problem);

}  // namespace gradkern::detail::device
