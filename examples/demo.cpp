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
#include <vector>

#include "remission_trial.hpp"
#include "report.hpp"

namespace gk = gradkern;

namespace {

template <class T>
using Tensor = gk::Tensor<T, gk::CpuContext>;

gk::TensorView<double> view(std::vector<double>& values) {
  return {values.data(), {values.size()}};
}

bool cox_regression(gk::CpuContext& ctx) {
  const std::vector<Patient> patients = remission_trial();
  const std::size_t count = patients.size();
  const std::vector<double> relapses = relapses_by_risk_set(patients);

  std::vector<double> score(count);
  std::vector<double> log_risk(count);
  std::vector<double> expected_relapses(count);
  double beta = 0;
  double likelihood = 0;
  for (int step = 0; step < 200; ++step) {
    for (std::size_t i = 0; i < count; ++i) score[i] = beta * patients[i].placebo;
    gk::logcumsumexp(ctx, score, log_risk, {.reverse = true});
    gk::logcumsumexp_grad(ctx, score, relapses, expected_relapses, {.reverse = true});
    likelihood = 0;
    double slope = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double observed = patients[i].relapsed ? 1 : 0;
      likelihood += observed * score[i] - relapses[i] * log_risk[i];
      slope += (observed - expected_relapses[i]) * patients[i].placebo;
    }
    beta += 0.1 * slope;
  }

  print_heading("Cox regression on a leukaemia remission trial");
  const bool beta_agrees = report("beta", beta, 1.509191, 6);
  return report("log partial likelihood", likelihood, -86.379622, 6) && beta_agrees;
}

/// Finds the couplings of a chain of 16 spins whose energies are -7.5, -6.5, ..., 7.5. They are the
/// off-diagonal of a symmetric tridiagonal matrix, and the energies are its eigenvalues.
bool inverse_eigenvalue_problem(gk::CpuContext& ctx) {
  constexpr std::size_t n = 16;
  constexpr double step_size = 2;
  const gk::DiagonalOptions below_diagonal{.offset = -1};

  std::vector<double> couplings(n - 1, 1);
  std::vector<double> d_couplings(n - 1);
  std::vector<double> w(n);
  std::vector<double> dw(n);
  std::vector<double> squared_errors(n);
  Tensor<double> a(ctx, {n, n});
  Tensor<double> v(ctx, {n, n});
  Tensor<double> da(ctx, {n, n});
  double loss = 0;
  const double d_loss = 1;
  for (int step = 0; step < 3000; ++step) {
    // diagonal_grad puts a vector on a diagonal of zeros, and eigh reads only the lower triangle.
    gk::diagonal_grad(ctx, view(couplings), a, below_diagonal);
    gk::eigh(ctx, a, view(w), v);
    const auto error = [&](std::size_t k) { return w[k] - (static_cast<double>(k) - 7.5); };
    for (std::size_t k = 0; k < n; ++k) squared_errors[k] = error(k) * error(k);
    gk::mean(ctx, view(squared_errors), gk::TensorView(&loss, {}));

    gk::mean_grad(ctx, gk::TensorView(&d_loss, {}), view(dw));
    for (std::size_t k = 0; k < n; ++k) dw[k] *= 2 * error(k);
    gk::eigvalsh_grad(ctx, v, view(dw), da);
    gk::diagonal(ctx, da, view(d_couplings), below_diagonal);
    // Each coupling is in the matrix twice.
    for (std::size_t k = 0; k < n - 1; ++k) couplings[k] -= step_size * 2 * d_couplings[k];
  }

  print_heading("\nThe spin chain with evenly spaced energies: J[k] = sqrt(k (16 - k)) / 2");
  bool agrees = true;
  for (std::size_t k = 1; k < n; ++k) {
    const double published = std::sqrt(static_cast<double>(k * (n - k))) / 2;
    agrees = report("J[" + std::to_string(k) + "]", couplings[k - 1], published, 12) && agrees;
  }
  return report("mean squared error", loss, 0, 12) && agrees;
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
  const bool cox_agrees = cox_regression(ctx);
  const bool chain_agrees = inverse_eigenvalue_problem(ctx);
  time_large_batches(ctx);
  return cox_agrees && chain_agrees ? 0 : 1;
}
