// expect: a view of a temporary that owns its elements would dangle
#include "gradkern/interop/eigen.hpp"
#include "gradkern/ops/diagonal.hpp"

namespace gk = gradkern;

auto call() { return gk::diagonal_view(Eigen::MatrixXf(2, 2)); }
