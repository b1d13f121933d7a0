// The demo's two problems on whichever device this is compiled for. Exits with 1 if one is off.

#if defined(__CUDACC__)
#include <gradkern/cuda.cuh>
using Context = gradkern::CudaContext;
#elif defined(__HIPCC__)
#include <gradkern/hip.hpp>
using Context = gradkern::HipContext;
#else
#include <gradkern/xpu.hpp>
using Context = gradkern::XpuContext;
#endif

#include "../../examples/cox_fit.hpp"
#include "../../examples/spin_chain.hpp"

SpinChain spin_chain_on_cpu(int steps);

int main() {
  Context context;
  bool agrees = report(fit_cox_model(context));

  constexpr int steps = 25;
  const SpinChain found = fit_spin_chain(context, steps);
  const SpinChain expected = spin_chain_on_cpu(steps);
  std::printf("The spin chain after %d steps, beside the CPU's\n", steps);
  for (std::size_t k = 0; k < spins - 1; ++k) {
    agrees = report("J", found.couplings[k], expected.couplings[k], 12) && agrees;
  }
  return report("mean squared error", found.loss, expected.loss, 12) && agrees ? 0 : 1;
}
