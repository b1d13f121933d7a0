#pragma once

#include "gradkern/backends/device/context.hpp"
#include "gradkern/ops/logcumsumexp.hpp"

namespace gradkern::detail::device {

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const LogcumsumexpProblem<T>& problem);

}  // namespace gradkern::detail::device
