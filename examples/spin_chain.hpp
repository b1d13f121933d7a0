#pragma once

// Finds the couplings of a chain of 16 spins whose energies are -7.5, -6.5, ..., 7.5, on any
// context. The couplings are the off-diagonal of a symmetric tridiagonal
// matrix, and the energies are its eigenvalues.

#include <cstddef>
#include <gradkern/ops/diagonal.hpp>
#include <gradkern/ops/eigh.hpp>
#include <gradkern/ops/eigh_grad.hpp>
#include <gradkern/ops/mean.hpp>
#include <vector>

inline constexpr std::size_t spins = 16;

struct SpinChain {
  std::vector<double> couplings = std::vector<double>(spins - 1, 1);
  /// The mean squared error of the energies.
  double loss = 0;
};

template <class Context>
SpinChain fit_spin_chain(Context& ctx, int steps) {
  namespace gk = gradkern;
  using Tensor = gk::Tensor<double, Context>;
  constexpr double step_size = 2;
  const gk::DiagonalOptions below_diagonal{.offset = -1};

  Tensor couplings(ctx, {spins - 1});
  Tensor a(ctx, {spins, spins});
  Tensor da(ctx, {spins, spins});
  Tensor squared_errors(ctx, {spins});
  Tensor d_loss(ctx, {});
  Tensor dw(ctx, {spins});
  d_loss.copy_from_host(std::vector{1.0});
  SpinChain chain;
  for (int step = 0; step < steps; ++step) {
    // diagonal_grad puts a vector on a diagonal of zeros, and eigh reads only the lower triangle.
    couplings.copy_from_host(chain.couplings);
    gk::diagonal_grad(ctx, couplings, a, below_diagonal);
    const auto [w, v] = gk::eigh(ctx, a);
    std::vector<double> errors = w.to_host();
    std::vector<double> squares(spins);
    for (std::size_t k = 0; k < spins; ++k) {
      errors[k] -= static_cast<double>(k) - 7.5;
      squares[k] = errors[k] * errors[k];
    }
    squared_errors.copy_from_host(squares);
    chain.loss = gk::mean(ctx, squared_errors).to_host()[0];

    gk::mean_grad(ctx, d_loss, dw);
    std::vector<double> slopes = dw.to_host();
    for (std::size_t k = 0; k < spins; ++k) slopes[k] *= 2 * errors[k];
    dw.copy_from_host(slopes);
    gk::eigvalsh_grad(ctx, v, dw, da);
    const std::vector<double> d_couplings = gk::diagonal(ctx, da, below_diagonal).to_host();
    // Each coupling is in the matrix twice.
    for (std::size_t k = 0; k < spins - 1; ++k)
      chain.couplings[k] -= step_size * 2 * d_couplings[k];
  }
  return chain;
}
