// expect: mean takes float16
#include "gradkern/gradkern.hpp"

namespace gk = gradkern;

void call(gk::CpuContext& ctx, gk::TensorView<int> x) { auto y = gk::mean(ctx, x); }
