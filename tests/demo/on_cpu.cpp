#include <gradkern/gradkern.hpp>

#include "../../examples/spin_chain.hpp"

SpinChain spin_chain_on_cpu(int steps) {
  gradkern::CpuContext context(1);
  return fit_spin_chain(context, steps);
}
