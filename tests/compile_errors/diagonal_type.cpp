// expect: of 1, 2, 4, 8 or 16 bytes
#include "gradkern/gradkern.hpp"

namespace gk = gradkern;

struct Point {
  float x, y, z;
};

void call(gk::CpuContext& ctx, gk::TensorView<Point> x) { auto y = gk::diagonal(ctx, x); }
