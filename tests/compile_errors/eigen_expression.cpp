// expect: this Eigen expression has no strided storage
#include "gradkern/gradkern.hpp"

namespace gk = gradkern;

void call(gk::CpuContext& ctx, const Eigen::MatrixXf& a) { auto y = gk::diagonal(ctx, a + a); }
