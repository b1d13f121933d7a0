#include <cmath>
#include <cstdio>
#include <gradkern/gradkern.hpp>

namespace gk = gradkern;

int main() {
  gk::CpuContext ctx;

  const float matrix[] = {2, 1, 1, 2};
  const auto [w, v] = gk::eigh(ctx, gk::TensorView(matrix, {2, 2}));

  // The gradient of the larger eigenvalue with respect to the matrix.
  const float dw[] = {0, 1};
  float da[4];
  gk::eigvalsh_grad(ctx, v, gk::TensorView(dw, {2}), gk::TensorView(da, {2, 2}));

  std::printf("w = %g %g\n", w.data()[0], w.data()[1]);           // 1 3
  std::printf("da = %g %g %g %g\n", da[0], da[1], da[2], da[3]);  // 0.5 0.5 0.5 0.5
  return std::abs(w.data()[1] - 3) < 1e-5 && std::abs(da[1] - 0.5) < 1e-5 ? 0 : 1;
}
