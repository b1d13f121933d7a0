// expect: the first argument must be a non-const context
#include "gradkern/gradkern.hpp"

namespace gk = gradkern;

void call(const gk::CpuContext& ctx, gk::TensorView<float> x) { auto y = gk::mean(ctx, x); }
