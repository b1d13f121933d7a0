#pragma once

// Both gradients for matrices too large for one work-group.

#include <cstdint>

#include "gradkern/backends/device/linalg/eigenbasis/large.hpp"
#include "gradkern/backends/device/linalg/eigh_grad/coupling.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/eigh_grad.hpp"

namespace gradkern::detail::device {

/// Turns M into K, both over the headroom: first line by line, then entry by entry.
template <class T>
struct Couplings {
  using E = Entry<T>;
  using R = Real<T>;
  int n;
  Matrices<T> k;
  Matrices<T> m;
  Matrices<const T> v;
  Matrices<const T> dv;
  Series<StridedVector<const R>> w;
  Series<StridedVector<const R>> dw;
  R half_broadening;

  EigenpairFacts<E>* facts;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t pair) const {
    const std::int64_t matrix = pair / n;
    const int j = static_cast<int>(pair % n);
    EigenpairFacts<E> own{w[matrix][j], dw[matrix][j] / product_headroom<R>(n), status::ok, 0,
                          zero<E>()};
    inspect_eigenpair(
        team, own, n, j, load_entry(m[matrix](j, j)), half_broadening > 0,
        [&](int i) { return w[matrix][i]; }, [&](int i) { return load_entry(v[matrix](i, j)); },
        [&](int i) { return load_entry(dv[matrix](i, j)); });
    if (team.leads) facts[pair] = own;
  }

  GRADKERN_DEVICE auto entries(std::int64_t matrix) const {
    const EigenpairFacts<E>* pairs = facts + matrix * n;
    return entry_pass(
        k[matrix], is_row_major(m.first),
        [from = m[matrix]](int i, int j) { return load_entry(from(i, j)); },
        [this, pairs, vectors = v[matrix]](int i, int j, E own, E across) {
          return coupling_entry(
              i, j, own, across, pairs[i], pairs[j], half_broadening,
              [&](int row, int column) { return load_entry(vectors(row, column)); });
        });
  }
};

template <class Runtime, class T>
void eigh_grad_in_products(DeviceContext<Runtime>& context, const EighGradProblem<T>& problem) {
  LargeProducts<Runtime, T, EigenpairFacts<Entry<T>>> work(context, problem);
  work.for_slices(problem, [&](const auto& slice) {
    const Matrices<const T> dv = slice.of(problem.dv, problem.DV);
    work.each_entry(ScaledCopy<T>{work.second, dv, {}, 1 / work.headroom()});
    work.adjoint_v_times_second();
    const Couplings<T> couplings{static_cast<int>(problem.n),
                                 work.second,
                                 work.first,
                                 work.v,
                                 dv,
                                 slice.of(problem.w, problem.W),
                                 slice.of(problem.dw, problem.DW),
                                 problem.half_broadening,
                                 work.columns};
    work.each_column(couplings);
    work.report_status(slice.of(problem.status, problem.Status));
    work.each_entry(couplings);
    work.v_times_second();
    work.finish(slice.of(problem.da, problem.DA), work.headroom());
  });
}

template <class Runtime, class T>
void eigvalsh_grad_by_vendor(DeviceContext<Runtime>& context,
                             const EigvalshGradProblem<T>& problem) {
  LargeProducts<Runtime, T, char> work(context, problem);
  work.for_slices(problem, [&](const auto& slice) {
    work.each_entry(ScaledCopy<T>{work.first, work.v, slice.of(problem.dw, problem.DW)});
    work.finish(slice.of(problem.da, problem.DA));
  });
}

/// Our own product takes the weights and mirrors its result, so it needs no workspace.
template <class Runtime, class T>
void eigvalsh_grad_in_blocks(DeviceContext<Runtime>& context,
                             const EigvalshGradProblem<T>& problem) {
  for_each_slice(problem.batch, problem.batch.count, [&](const auto& slice) {
    const Matrices<const T> v = slice.of(problem.v, problem.V);
    multiply_in_blocks(context, MatrixProduct<T>{.n = static_cast<int>(problem.n),
                                                 .count = slice.loop.extent,
                                                 .out = slice.of(problem.da, problem.DA),
                                                 .left = v,
                                                 .right = transposed(v),
                                                 .conjugate_right = true,
                                                 .hermitian = true,
                                                 .weights = slice.of(problem.dw, problem.DW)});
  });
}

}  // namespace gradkern::detail::device
