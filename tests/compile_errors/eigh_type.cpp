// expect: take float, double, or std::complex
#include "gradkern/gradkern.hpp"

namespace gk = gradkern;

void call(gk::CpuContext& ctx, gk::TensorView<gk::float16> a) { auto [w, v] = gk::eigh(ctx, a); }
