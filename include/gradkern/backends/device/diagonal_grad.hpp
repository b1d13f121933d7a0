#pragma once

#include "gradkern/backends/device/context.hpp"
#include "gradkern/ops/diagonal.hpp"

namespace gradkern::detail::device {

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const DiagonalGradProblem<T>& problem);

}  // namespace gradkern::detail::device
