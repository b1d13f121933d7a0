#pragma once

// Every derivative in algorithms/.

#include "gradkern/backends/device/linalg/eigenbasis/blocked.hpp"
#include "gradkern/backends/device/linalg/eigenbasis/fused.hpp"
#include "gradkern/backends/device/runtime/context.hpp"

namespace gradkern::detail::device {

template <class Runtime, IsDerivative Problem>
void run(DeviceContext<Runtime>& context, const Problem& problem) {
  if (!try_fused(context, problem)) BlockedWork<Runtime, Problem>(context, problem).run();
}

}  // namespace gradkern::detail::device
