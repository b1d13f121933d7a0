// expect: no matching function for call to
#include "gradkern/gradkern.hpp"

namespace gk = gradkern;

void call(const gk::CpuContext& ctx, gk::TensorView<float> x) { auto y = gk::mean(ctx, x); }
