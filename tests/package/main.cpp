#include <vector>

#if defined(__CUDACC__)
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
  x.copy_from_host(std::vector{1, 2, 3, 4});
  return gradkern::diagonal(context, x).to_host() == std::vector{1, 4} ? 0 : 1;
}
