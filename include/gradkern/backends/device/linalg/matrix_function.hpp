#pragma once

#include <cstdint>
#include <type_traits>

#include "gradkern/backends/common/matrix_function.hpp"
#include "gradkern/backends/device/linalg/eigh.hpp"
#include "gradkern/backends/device/linalg/eigh_grad.hpp"
#include "gradkern/backends/device/simd/elementary.hpp"
#include "gradkern/backends/device/simd/exp_log.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/matrix_function.hpp"

namespace gradkern::detail::device {

template <class R, class Function>
GRADKERN_DEVICE R map_lanes(R x, R y, const Function& function) {
  return function(x, y);
}

#define GRADKERN_LANE GRADKERN_DEVICE
#include "gradkern/math/matrix_function_steps.inl"
#undef GRADKERN_LANE

template <class Team, class R>
GRADKERN_DEVICE R largest_magnitude(const Team& team, int n, StridedVector<const R> w) {
  return team.maximum(n, [&](int i) { return abs(w[i]); });
}

template <class R, class F>
struct MapEigenvalues {
  static_assert(std::is_trivially_copyable_v<F>,
                "gradkern: f is copied to the device, so it must be trivially copyable");
  EigenvalueMap<R, F> map;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t matrix) const {
    const StridedVector<const R> w = map.w[matrix];
    const R largest = largest_magnitude(team, map.n, w);
    const std::int32_t code = worst_status(team, map.n, [&](int j) {
      const R value = sample<SampleFor::values>(map.f, w[j], map.n, largest).value;
      map.values[matrix * map.n + j] = value;
      return is_nan(value) ? status::outside_domain : status::ok;
    });
    if (team.leads && map.status.data != nullptr && map.status[matrix] == status::ok) {
      map.status[matrix] = code;
    }
  }
};

template <class Runtime, class R, class F>
void run(DeviceContext<Runtime>& context, const EigenvalueMap<R, F>& map) {
  for_each_line(context, map.count, MapEigenvalues<R, F>{map});
}

template <class Runtime, class T, class F>
void run(DeviceContext<Runtime>& context, const MatrixFunctionProblem<T, F>& problem) {
  const ComposedFunction<T, F> composed(problem, slice_bytes);
  composed.run(context.outer_workspace(composed.workspace_bytes()),
               [&](const auto& step) { run(context, step); });
}

template <class R>
struct SampledColumn {
  Sample<R> sample;
  std::int32_t status;
};

/// Turns column j of M into that of D * M. Any input that isn't finite reaches every column of M.
/// An entry that fails is NaN, which the products spread over the matrix.
template <class Team, class F, class R, class Read, class Write>
GRADKERN_DEVICE void weigh_by_differences(const Team& team, const F& f, int n, int j,
                                          SampledColumn<R>* columns, Read m, Write k) {
  using E = decltype(m(0));
  const Sample<R> own = columns[j].sample;
  const std::int32_t code = worst_status(team, n, [&](int i) {
    const E entry = m(i);
    const R slope = divided_difference<R>(f, columns[i].sample, own);
    const std::int32_t found =
        status_of(is_finite(entry) && is_finite(own.at), is_nan(own.value) || !is_finite(slope),
                  status::outside_domain);
    k(i, found == status::ok ? entry * slope : not_a_number<E>());
    return found;
  });
  if (team.leads) columns[j].status = code;
}

template <class T, class F>
class FusedFunctionGrad
    : public FusedKernel<MatrixFunctionGradProblem<T, F>, T, 2, SampledColumn<Real<T>>> {
  using Problem = MatrixFunctionGradProblem<T, F>;

 public:
  FusedFunctionGrad(const Problem& problem, int matrices)
      : FusedKernel<Problem, T, 2, SampledColumn<Real<T>>>(problem, matrices),
        dout_(this->stream_of(problem.dout, Problem::DOut)),
        da_(this->stream_of(problem.da, Problem::DA)) {}

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t number) const {
    const Problem& problem = this->problem_;
    const int n = this->layout_.n;
    const auto headroom = product_headroom<Real<T>>(n);
    const auto group = this->open(thread, number);
    const auto work = this->read_work(thread, group, dout_, Problem::DOut);
    this->for_each_column(thread, group, [&](int slot, int j) {
      const auto w = problem.w.at(this->offset_of(group, Problem::W)(slot));
      this->columns(group, slot)[j].sample =
          sample<SampleFor::differences>(problem.f, w[j], n, largest_magnitude(Alone{}, n, w));
    });
    thread.barrier();
    work.hermitian_part_times_v(headroom);
    work.adjoint_v_times();
    this->for_each_column(thread, group, [&](int slot, int j) {
      const auto column = this->column(group, 1, slot, j);
      weigh_by_differences(Alone{}, problem.f, n, j, this->columns(group, slot), column, column);
    });
    thread.barrier();
    this->report_status(thread, group);
    work.v_times();
    this->finish(thread, group, da_, this->work_tiles(group), headroom);
  }

 private:
  MatrixStream<const T> dout_;
  MatrixStream<T> da_;
};

template <class R, class F>
struct SampleColumns {
  int n;
  Series<StridedVector<const R>> w;
  SampledColumn<R>* columns;
  F f;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t line) const {
    const R largest = largest_magnitude(team, n, w[line / n]);
    if (!team.leads) return;
    columns[line].sample = sample<SampleFor::differences>(f, w[line / n][line % n], n, largest);
  }
};

template <class T, class F>
struct WeighColumns {
  int n;
  Matrices<T> k;
  Matrices<T> m;
  SampledColumn<Real<T>>* columns;
  F f;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t line) const {
    const int j = static_cast<int>(line % n);
    weigh_by_differences(team, f, n, j, columns + (line - j), column_at(m, n, line),
                         column_at(k, n, line));
  }
};

template <class Runtime, class T, class F>
void run(DeviceContext<Runtime>& context, const MatrixFunctionGradProblem<T, F>& problem) {
  if (try_fused<FusedFunctionGrad<T, F>>(context, problem)) return;
  const int n = static_cast<int>(problem.n);
  LargeProducts<Runtime, T, SampledColumn<Real<T>>> work(context, problem);
  work.for_slices(problem, [&](const auto& slice) {
    work.each_column(
        SampleColumns<Real<T>, F>{n, slice.of(problem.w, problem.W), work.columns, problem.f});
    work.to_eigenbasis(slice.of(problem.dout, problem.DOut));
    work.each_column(WeighColumns<T, F>{n, work.second, work.first, work.columns, problem.f});
    work.report_status(slice.of(problem.status, problem.Status));
    work.v_times_second();
    work.finish(slice.of(problem.da, problem.DA), work.headroom());
  });
}

}  // namespace gradkern::detail::device
