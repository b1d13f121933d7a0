// Solves two published problems by gradient descent through the kernels, then times large batches.
// Exits with 1 if an answer is off.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <gradkern/gradkern.hpp>
#include <random>
#include <string>

#include "cox_fit.hpp"
#include "report.hpp"
#include "spin_chain.hpp"

namespace gk = gradkern;

namespace {

template <class T>
using Tensor = gk::Tensor<T, gk::CpuContext>;

bool report_couplings(const SpinChain& chain) {
  print_heading("\nThe spin chain with evenly spaced energies: J[k] = sqrt(k (16 - k)) / 2");
  bool agrees = true;
  for (std::size_t k = 1; k < spins; ++k) {
    const double published = std::sqrt(static_cast<double>(k * (spins - k))) / 2;
    const std::string name = "J[" + std::to_string(k) + "]";
    agrees = report(name, chain.couplings[k - 1], published, 12) && agrees;
  }
  return report("mean squared error", chain.loss, 0, 12) && agrees;
}

Tensor<float> random_tensor(gk::CpuContext& ctx, const gk::Dims& shape, unsigned seed) {
  Tensor<float> tensor(ctx, shape);
  std::mt19937 engine(seed);
  std::uniform_real_distribution<float> uniform(-2, 2);
  std::generate_n(tensor.data(), tensor.size(), [&] { return uniform(engine); });
  return tensor;
}

/// The fastest of a few runs: the first also touches the memory and sizes the workspace.
template <class Work>
double milliseconds(Work work) {
  using Clock = std::chrono::steady_clock;
  std::chrono::duration<double, std::milli> best = std::chrono::hours(1);
  for (int run = 0; run < 5; ++run) {
    const Clock::time_point start = Clock::now();
    work();
    best = std::min<decltype(best)>(best, Clock::now() - start);
  }
  return best.count();
}

template <class Forward, class Backward>
void print_times(const char* name, Forward forward, Backward backward) {
  const double forward_time = milliseconds(forward);
  std::printf("  %-28s %11.2f ms %15.2f ms\n", name, forward_time, milliseconds(backward));
}

void time_large_batches(gk::CpuContext& ctx) {
  std::printf("\nSpeed in float, with %s on %d threads\n  %-24s %18s %18s\n",
              to_string(ctx.instruction_set()).c_str(), ctx.threads(), "", "forward", "backward");

  const auto x = random_tensor(ctx, {4096, 1024}, 1);
  const auto dy = random_tensor(ctx, x.shape(), 2);
  Tensor<float> y(ctx, x.shape());
  Tensor<float> dx(ctx, x.shape());
  print_times(
      "logcumsumexp, 4096 x 1024", [&] { gk::logcumsumexp(ctx, x, y); },
      [&] { gk::logcumsumexp_grad(ctx, x, dy, dx); });

  const auto a = random_tensor(ctx, {16384, 8, 8}, 3);
  const auto dw = random_tensor(ctx, gk::eigvalsh_shape(a.shape()), 4);
  const auto dv = random_tensor(ctx, a.shape(), 5);
  Tensor<float> w(ctx, dw.shape());
  Tensor<float> v(ctx, a.shape());
  Tensor<float> da(ctx, a.shape());
  print_times(
      "eigh, 16384 of 8 x 8", [&] { gk::eigh(ctx, a, w, v); },
      [&] { gk::eigh_grad(ctx, w, v, dw, dv, da); });
}

}  // namespace

int main() {
  gk::CpuContext ctx;
  const bool cox_agrees = report(fit_cox_model(ctx));
  const bool chain_agrees = report_couplings(fit_spin_chain(ctx, 3000));
  time_large_batches(ctx);
  return cox_agrees && chain_agrees ? 0 : 1;
}
