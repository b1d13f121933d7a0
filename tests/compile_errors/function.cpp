// expect: f must be one of gradkern::fn
#include "gradkern/gradkern.hpp"

namespace gk = gradkern;

void call(gk::CpuContext& ctx, gk::TensorView<float> a, gk::TensorView<float> out) {
  gk::matrix_function(ctx, a, out, [](float x) { return x * x; });
}
