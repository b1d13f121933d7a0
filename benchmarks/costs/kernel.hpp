#pragma once

#include "gradkern/gradkern.hpp"

namespace gk = gradkern;

/// Matrices [..., n, n], and vectors `w` and `dw` [..., n].
struct Operands {
  gk::TensorView<float> a, v, dv, da, w, dw;
};

gk::CpuContext make_context(const gk::Allocator& allocator);
void call_kernel(gk::CpuContext& context, const Operands& operands);
