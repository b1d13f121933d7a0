#include <cstdio>
#include <gradkern/gradkern.hpp>

namespace gk = gradkern;

int main() {
  gk::CpuContext ctx;
  const float a[2][2] = {{2, 1}, {1, 2}};
  const auto [w, v] = gk::eigh(ctx, a);  // w = 1, 3

  const float dw[2] = {0, 1};  // the loss is the larger eigenvalue
  float da[2][2];
  gk::eigvalsh_grad(ctx, v, dw, da);
  std::printf("%.2f %.2f %.2f %.2f\n", da[0][0], da[0][1], da[1][0], da[1][1]);
}
