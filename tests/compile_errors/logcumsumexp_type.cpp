// expect: logcumsumexp takes float16, bfloat16, float or double
#include "gradkern/gradkern.hpp"

namespace gk = gradkern;

void call(gk::CpuContext& ctx, gk::TensorView<std::complex<float>> x) {
  gk::logcumsumexp_grad(ctx, x, x, x);
}
