// expect: an output must not be a const
#include "gradkern/gradkern.hpp"

namespace gk = gradkern;

void call(gk::CpuContext& ctx, gk::TensorView<const float> x) { gk::logcumsumexp(ctx, x, x); }
