// expect: must have one element type
#include "gradkern/gradkern.hpp"

namespace gk = gradkern;

void call(gk::CpuContext& ctx, gk::TensorView<std::complex<float>> a) { gk::eigh(ctx, a, a, a); }
