#pragma once

#include <cstdint>

#include "gradkern/backends/device/linalg/eigenbasis/fused.hpp"
#include "gradkern/backends/device/linalg/eigenbasis/large.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/eigh_jvp.hpp"

namespace gradkern::detail::device {

// The steps on one column. Each `(i)` reads or writes its row i.

/// tw[j], from the columns of V and of H V.
template <class Team, class Eigenvector, class Product>
GRADKERN_DEVICE auto eigenvalue_tangent(const Team& team, int n, Eigenvector v, Product product) {
  using R = LaneOf<decltype(v(0))>;
  const R sum = team.fold(
      n, [&](int i) { return add_real_dot(R{0}, v(i), product(i)); },
      [](R a, R b) { return a + b; });
  return sum * product_headroom<R>(n);
}

struct ColumnStatus {
  std::int32_t status;
};

/// Turns column j of M into that of K, and writes tw[j]. Any input that isn't finite reaches every
/// column of M. An entry that fails is NaN, which the product spreads over the column.
template <class Team, class R, class Read, class Write>
GRADKERN_DEVICE ColumnStatus couple_tangent(const Team& team, int n, int j,
                                            StridedVector<const R> w, R half_broadening, Read m,
                                            Write k, R& tw) {
  using E = decltype(m(0));
  const R diagonal = real(m(j));
  const std::int32_t code = worst_status(team, n, [&](int i) {
    const E entry = m(i);
    const R gap = half_gap(w[i], w[j]);
    const std::int32_t own = status_of(is_finite(entry) && is_finite(w[i]),
                                       i != j && splits_repeat(entry, gap, half_broadening),
                                       status::repeated_eigenvalue);
    k(i, own == status::ok ? tangent_coupling(entry, gap, half_broadening) : not_a_number<E>());
    return own;
  });
  if (team.leads) {
    tw = code == status::non_finite_input ? quiet_nan<R>() : diagonal * product_headroom<R>(n);
  }
  return {code};
}

/// A column of tv, from those of V and of V K without K's diagonal.
template <class Team, class Eigenvector, class Product, class Write>
GRADKERN_DEVICE void finish_tangent(const Team& team, int n, Eigenvector v, Product product,
                                    Write tv) {
  using E = decltype(v(0));
  E turn = zero<E>();
  if constexpr (is_complex<E>) {
    const int pivot = find_pivot(team, n, v);
    turn = phase_tangent(v(pivot), product(pivot));
  }
  const auto headroom = product_headroom<LaneOf<E>>(n);
  team.for_each(n, [&](int i) { tv(i, mul_add(v(i), turn, product(i)) * headroom); });
}

template <class T>
class FusedEigvalshJvp : public FusedKernel<EigvalshJvpProblem<T>, T, 2, char> {
  using Problem = EigvalshJvpProblem<T>;

 public:
  FusedEigvalshJvp(const Problem& problem, int matrices)
      : FusedKernel<Problem, T, 2, char>(problem, matrices),
        ta_(this->stream_of(problem.ta, Problem::TA)) {}

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t number) const {
    const int n = this->layout_.n;
    const auto group = this->open(thread, number);
    const auto work = this->read_work(thread, group, ta_, Problem::TA);
    thread.barrier();
    work.hermitian_part_times_v(product_headroom<Real<T>>(n));
    this->for_each_column(thread, group, [&](int slot, int j) {
      this->problem_.tw.at(this->offset_of(group, Problem::TW)(slot))[j] = eigenvalue_tangent(
          Alone{}, n, this->column(group, 0, slot, j), this->column(group, 1, slot, j));
    });
  }

 private:
  MatrixStream<const T> ta_;
};

template <class T>
class FusedEighJvp : public FusedKernel<EighJvpProblem<T>, T, 2, ColumnStatus> {
  using Problem = EighJvpProblem<T>;

 public:
  FusedEighJvp(const Problem& problem, int matrices)
      : FusedKernel<Problem, T, 2, ColumnStatus>(problem, matrices),
        ta_(this->stream_of(problem.ta, Problem::TA)),
        tv_(this->stream_of(problem.tv, Problem::TV)) {}

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t number) const {
    const Problem& problem = this->problem_;
    const int n = this->layout_.n;
    const auto group = this->open(thread, number);
    const auto work = this->read_work(thread, group, ta_, Problem::TA);
    thread.barrier();
    work.hermitian_part_times_v(product_headroom<Real<T>>(n));
    work.adjoint_v_times();
    this->for_each_column(thread, group, [&](int slot, int j) {
      const auto at = problem.batch.offsets(group.first + slot);
      const auto column = this->column(group, 1, slot, j);
      this->columns(group, slot)[j] =
          couple_tangent(Alone{}, n, j, problem.w.at(at[Problem::W]), problem.half_broadening,
                         column, column, problem.tw.at(at[Problem::TW])[j]);
    });
    thread.barrier();
    this->report_status(thread, group);
    work.v_times();
    this->for_each_column(thread, group, [&](int slot, int j) {
      const auto column = this->column(group, 1, slot, j);
      finish_tangent(Alone{}, n, this->column(group, 0, slot, j), column, column);
    });
    thread.barrier();
    if (tv_.transposed) work.transpose();
    this->layout_.write(thread, group.buffers[1], group.count, tv_,
                        this->offset_of(group, Problem::TV));
  }

 private:
  MatrixStream<const T> ta_;
  MatrixStream<T> tv_;
};

template <class T>
struct EigenvalueTangents {
  int n;
  Matrices<const T> v;
  Matrices<T> product;
  Series<StridedVector<Real<T>>> tw;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t line) const {
    const Real<T> tangent =
        eigenvalue_tangent(team, n, column_at(v, n, line), column_at(product, n, line));
    if (team.leads) tw[line / n][line % n] = tangent;
  }
};

template <class T>
struct TangentCouplings {
  int n;
  Matrices<T> k;
  Matrices<T> m;
  Series<StridedVector<const Real<T>>> w;
  Series<StridedVector<Real<T>>> tw;
  Real<T> half_broadening;
  ColumnStatus* columns;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t line) const {
    const int j = static_cast<int>(line % n);
    const ColumnStatus column =
        couple_tangent(team, n, j, w[line / n], half_broadening, column_at(m, n, line),
                       column_at(k, n, line), tw[line / n][j]);
    if (team.leads) columns[line] = column;
  }
};

template <class T>
struct EigenvectorTangents {
  int n;
  Matrices<const T> v;
  Matrices<T> product;
  Matrices<T> tv;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t line) const {
    finish_tangent(team, n, column_at(v, n, line), column_at(product, n, line),
                   column_at(tv, n, line));
  }
};

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const EigvalshJvpProblem<T>& problem) {
  if (try_fused<FusedEigvalshJvp<T>>(context, problem)) return;
  const int n = static_cast<int>(problem.n);
  LargeProducts<Runtime, T, char> work(context, problem);
  work.for_slices(problem, [&](const auto& slice) {
    work.hermitian_part_times_v(slice.of(problem.ta, problem.TA), /*folded=*/true);
    work.each_column(
        EigenvalueTangents<T>{n, work.v, work.second, slice.of(problem.tw, problem.TW)});
  });
}

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const EighJvpProblem<T>& problem) {
  if (try_fused<FusedEighJvp<T>>(context, problem)) return;
  const int n = static_cast<int>(problem.n);
  LargeProducts<Runtime, T, ColumnStatus> work(context, problem);
  work.for_slices(problem, [&](const auto& slice) {
    work.to_eigenbasis(slice.of(problem.ta, problem.TA));
    work.each_column(TangentCouplings<T>{n, work.second, work.first, slice.of(problem.w, problem.W),
                                         slice.of(problem.tw, problem.TW), problem.half_broadening,
                                         work.columns});
    work.report_status(slice.of(problem.status, problem.Status));
    work.v_times_second();
    work.each_column(
        EigenvectorTangents<T>{n, work.v, work.first, slice.of(problem.tv, problem.TV)});
  });
}

}  // namespace gradkern::detail::device
