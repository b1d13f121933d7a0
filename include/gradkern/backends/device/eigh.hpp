#pragma once

#include "gradkern/backends/device/context.hpp"
#include "gradkern/ops/eigh.hpp"

namespace gradkern::detail::device {

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const EighProblem<T, true>& problem);

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const EighProblem<T, false>& problem);

}  // namespace gradkern::detail::device
