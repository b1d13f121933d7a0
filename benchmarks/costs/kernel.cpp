// A file that makes a context and calls one kernel for float. CALL is that call.

#include "kernel.hpp"

#ifndef CALL
#define CALL gk::eigh(context, a, w, v)
#endif

gk::CpuContext make_context(const gk::Allocator& allocator) { return gk::CpuContext(allocator); }

void call_kernel(gk::CpuContext& context, const Operands& operands) {
  const auto& [a, v, dv, da, w, dw] = operands;
  CALL;
}
