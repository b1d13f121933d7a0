#pragma once

// The `work` of algorithms/derivative.inl for matrices too large for one work-group. Each call
// launches kernels on a slice of the batch. The products are our own, or the vendor's.

#include <cstdint>
#include <type_traits>
#include <utility>

#include "gradkern/backends/device/linalg/eigenbasis/column.hpp"
#include "gradkern/backends/device/linalg/matrix/copy.hpp"
#include "gradkern/backends/device/linalg/matrix/for_each_line.hpp"
#include "gradkern/backends/device/linalg/matrix/product.hpp"
#include "gradkern/backends/device/linalg/tuning.hpp"
#include "gradkern/backends/device/runtime/workspace_plan.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// `(row)` reads an entry of one column, and `(row, entry)` writes it.
template <class T>
struct StridedColumn {
  using E = Entry<std::remove_const_t<T>>;
  StridedMatrix<T> matrix;
  int column;

  GRADKERN_DEVICE E operator()(int row) const { return load_entry(matrix(row, column)); }
  GRADKERN_DEVICE void operator()(int row, E entry) const {
    store_entry(matrix(row, column), entry);
  }
};

/// What the kernels know of a slice and its workspace.
template <class Problem>
struct SliceInWork {
  using T = typename Problem::Element;
  Problem problem;
  std::int64_t first = 0;
  Matrices<const T> v = {};
  Matrices<T> x = {};
  Real<T>* numbers = nullptr;

  GRADKERN_DEVICE ColumnNumbers<Real<T>> numbers_of([[maybe_unused]] std::int64_t matrix) const {
    if constexpr (HasStatus<Problem>) {
      return {problem.member(problem.w, first + matrix),
              numbers + matrix * problem.n * ColumnNumbers<Real<T>>::vectors,
              static_cast<int>(problem.n)};
    } else {
      return {};
    }
  }
};

template <class Problem, class Step>
struct StepOnColumns {
  using T = typename Problem::Element;
  SliceInWork<Problem> slice;
  Step step;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t line) const {
    const std::int64_t matrix = line / slice.problem.n;
    const int j = static_cast<int>(line % slice.problem.n);
    step(slice.problem, TeamColumn<Team, Problem, StridedColumn<const T>, StridedColumn<T>>{
                            team,
                            slice.problem,
                            slice.first + matrix,
                            j,
                            {slice.v[matrix], j},
                            {slice.x[matrix], j},
                            slice.numbers_of(matrix)});
  }
};

template <class Problem, class Step>
struct StepOnEntries {
  using T = typename Problem::Element;
  SliceInWork<Problem> slice;
  Step step;
  Matrices<T> to;

  GRADKERN_DEVICE auto entries(std::int64_t matrix) const {
    return entry_pass(
        to[matrix], is_row_major(slice.x.first),
        [from = slice.x[matrix]](int i, int j) { return load_entry(from(i, j)); },
        [this, numbers = slice.numbers_of(matrix)](int i, int j, Entry<T> x_ij, Entry<T> x_ji) {
          return stepped_entry(step, slice.problem, numbers, i, j, x_ij, x_ji);
        });
  }
};

template <class Problem>
struct ReportStatus {
  SliceInWork<Problem> slice;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t matrix) const {
    report_status(team, slice.problem, slice.first + matrix, slice.numbers_of(matrix));
  }
};

template <class Runtime, class Problem>
class BlockedWork {
  using T = typename Problem::Element;
  using R = Real<T>;
  // Named at each call, because nvcc 12.0 mangles bare designated initialisers there.
  using Product = MatrixProduct<T>;
  static constexpr bool has_vendor = vendor_library<Runtime>::available;

 public:
  BlockedWork(DeviceContext<Runtime>& context, const Problem& problem)
      : context_(context),
        problem_(problem),
        n_(static_cast<int>(problem.n)),
        vendor_takes_triangles_(has_vendor && n_ >= tuning::least_order_for_vendor_triangles),
        // Our own product takes weights and mirrors its result, so by itself it needs no workspace.
        direct_(!Derivative<Problem>::needs_x && !vendor_takes_triangles_),
        held_{problem} {}

  void run() {
    const std::int64_t most = direct_ ? problem_.batch.count : take_workspace();
    for_each_slice(problem_, most, [&](const Slice<Problem>& slice) {
      slice_ = &slice;
      held_.first = slice.first;
      held_.problem.batch = slice.problem.batch;
      held_.v = prepare(slice.of(problem_.v));
      Derivative<Problem>::run(*this, problem_);
      if constexpr (HasStatus<Problem>) {
        if (problem_.status.data == nullptr) return;
        for_each_line(context_, count(), ReportStatus<Problem>{held_});
      }
    });
  }

  void load(const MatrixOperand<const T>& a, R factor) {
    pass(ScaledCopy<T>{held_.x, slice_->of(a), {}, factor});
  }
  void store(const MatrixOperand<T>& a, R factor) {
    pass(ScaledCopy<T>{slice_->of(a), read_only(held_.x), {}, factor});
  }

  void v_times() { replace_x(Product{.left = held_.v, .right = read_only(held_.x)}); }
  void adjoint_v_times() {
    replace_x(
        Product{.left = transposed(held_.v), .right = read_only(held_.x), .conjugate_left = true});
  }

  void to_eigenbasis(const MatrixOperand<const T>& a, R factor) {
    pass(HermitianCopy<T>{held_.x, slice_->of(a), factor, /*folded=*/false});
    replace_x(Product{.left = read_only(held_.x), .right = held_.v});
    adjoint_v_times();
  }

  void triangle_times_v(const MatrixOperand<const T>& a, R factor) {
    pass(HermitianCopy<T>{held_.x, slice_->of(a), factor / 2, /*folded=*/true});
    replace_x(Product{.left = read_only(held_.x), .right = held_.v, .lower_left = true});
  }

  void from_eigenbasis(const MatrixOperand<T>& a, R factor) {
    v_times();
    store_times_adjoint_v(slice_->of(a), read_only(held_.x), {}, factor);
  }

  void weigh_eigenvectors(const MatrixOperand<T>& a, const VectorOperand<const R>& d) {
    if (direct_) return store_times_adjoint_v(slice_->of(a), held_.v, slice_->of(d), 1);
    pass(ScaledCopy<T>{held_.x, held_.v, slice_->of(d)});
    store_times_adjoint_v(slice_->of(a), read_only(held_.x), {}, 1);
  }

  template <class Step>
  void each_column(const Step& step) {
    for_each_line(context_, count() * n_, StepOnColumns<Problem, Step>{held_, step});
  }

  template <class Step>
  void each_entry(const Step& step) {
    if constexpr (Step::reads_transpose) {
      pass(StepOnEntries<Problem, Step>{held_, step, spare_});
      std::swap(held_.x, spare_);
    } else {
      each_column(EntriesOfColumn<Step>{step});
    }
  }

 private:
  std::int64_t count() const { return slice_->count; }

  /// Returns how many members of the batch it holds.
  std::int64_t take_workspace() {
    const std::int64_t most = matrices_within<T>(tuning::slice_bytes, n_, problem_.batch.count);
    const std::int64_t entries = most * n_ * n_;
    // In V's order, because BLAS conjugates a factor only along with a transpose.
    held_.x = spare_ = packed_matrices<T>(nullptr, n_, is_row_major(problem_.v));
    carve_workspace(context_, ScratchArray{held_.x.first.data, entries},
                    ScratchArray{spare_.first.data, entries},
                    ScratchArray{v_copy_, has_vendor ? entries : 0},
                    ScratchArray{held_.numbers, most * n_ * ColumnNumbers<R>::vectors});
    return most;
  }

  /// The vendor gets packed, aligned factors: it takes few strides, and its choice of kernel, and
  /// so its bits, depend on the alignment.
  Matrices<const T> prepare(const Matrices<const T>& v) {
    if (!has_vendor || direct_) return v;
    const Matrices<T> copy = packed_matrices(v_copy_, n_, is_row_major(v.first));
    const bool packed = v.first.row_stride == copy.first.row_stride &&
                        v.first.column_stride == copy.first.column_stride &&
                        (count() == 1 || v.stride == copy.stride);
    if (packed && is_aligned(v.first.data, Buffer::alignment)) return {v.first, copy.stride};
    pass(ScaledCopy<T>{copy, v});
    return read_only(copy);
  }

  template <class Action>
  void pass(const Action& action) const {
    for_each_entry<T>(context_, count(), n_, action);
  }

  void multiply(Product product) {
    product.n = n_;
    product.count = count();
    if constexpr (has_vendor) {
      if (vendor_takes_triangles_ || !(product.hermitian || product.lower_left)) {
        return context_.vendor().multiply(context_.runtime(), product);
      }
    }
    multiply_in_blocks(context_, product);
  }

  void replace_x(Product product) {
    product.out = spare_;
    multiply(product);
    std::swap(held_.x, spare_);
  }

  /// to = factor left diag(weights) V^H, which is Hermitian. The vendor takes no weights.
  void store_times_adjoint_v(const Matrices<T>& to, const Matrices<const T>& left,
                             const Series<StridedVector<const R>>& weights, R factor) {
    multiply(Product{.out = vendor_takes_triangles_ ? spare_ : to,
                     .left = left,
                     .right = transposed(held_.v),
                     .conjugate_right = true,
                     .hermitian = true,
                     .weights = weights,
                     .factor = vendor_takes_triangles_ ? 1 : factor});
    if constexpr (has_vendor) {
      if (vendor_takes_triangles_) pass(MirroredCopy<T>{to, spare_, factor});
    }
  }

  DeviceContext<Runtime>& context_;
  const Problem& problem_;
  int n_;
  bool vendor_takes_triangles_;
  bool direct_;
  SliceInWork<Problem> held_;
  const Slice<Problem>* slice_ = nullptr;
  Matrices<T> spare_ = {};
  T* v_copy_ = nullptr;
};

}  // namespace gradkern::detail::device
