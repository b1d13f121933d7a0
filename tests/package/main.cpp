// A user's program. It takes the diagonal because those kernels compile fastest.

#include <vector>

#if defined(__CUDACC__) && !defined(USE_CPU)
#include <gradkern/cuda.cuh>
using Context = gradkern::CudaContext;
#elif defined(__HIPCC__)
#include <gradkern/hip.hpp>
using Context = gradkern::HipContext;
#elif defined(SYCL_LANGUAGE_VERSION)
#include <gradkern/xpu.hpp>
using Context = gradkern::XpuContext;
#else
#include <gradkern/gradkern.hpp>
using Context = gradkern::CpuContext;
#endif

int main() {
  Context context;
  gradkern::Tensor<int, Context> x(context, {2, 2});
  gradkern::Tensor<int, Context> dx(context, {2, 2});
  x.copy_from_host(std::vector{1, 2, 3, 4});
  const auto y = gradkern::diagonal(context, x);
  gradkern::diagonal_grad(context, y, dx);
  return y.to_host() == std::vector{1, 4} && dx.to_host() == std::vector{1, 0, 0, 4} ? 0 : 1;
}
