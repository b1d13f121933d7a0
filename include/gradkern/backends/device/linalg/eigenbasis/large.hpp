#pragma once

// Products with the eigenvectors of matrices too large for one work-group: our own, or the
// vendor's.

#include <cstdint>
#include <type_traits>

#include "gradkern/backends/common/slices.hpp"
#include "gradkern/backends/device/linalg/eigenbasis/product.hpp"
#include "gradkern/backends/device/linalg/eigenbasis/status.hpp"
#include "gradkern/backends/device/linalg/matrix/for_each_entry.hpp"
#include "gradkern/backends/device/linalg/matrix/for_each_line.hpp"
#include "gradkern/backends/device/runtime/workspace_plan.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

template <class T>
using Matrices = Series<StridedMatrix<T>>;

/// `(row)` reads an entry of one column, and `(row, entry)` writes it.
template <class T>
struct StridedColumn {
  using E = Entry<std::remove_const_t<T>>;
  StridedVector<T> entries;

  GRADKERN_DEVICE E operator()(int row) const { return load_entry(entries[row]); }
  GRADKERN_DEVICE void operator()(int row, E entry) const { store_entry(entries[row], entry); }
};

/// `line` counts the columns of all the matrices.
template <class T>
GRADKERN_DEVICE StridedColumn<T> column_at(const Matrices<T>& matrices, int n, std::int64_t line) {
  return {{&matrices[line / n](0, line % n), matrices.first.row_stride}};
}

/// to = from * diag(weights), or without weights from * factor.
template <class T>
struct ScaledCopy {
  Matrices<T> to;
  Matrices<const T> from;
  Series<StridedVector<const Real<T>>> weights = {};
  Real<T> factor = 1;

  GRADKERN_DEVICE auto entries(std::int64_t matrix) const {
    using E = Entry<T>;
    return entry_pass(
        to[matrix], is_row_major(from.first),
        [from = from[matrix]](int i, int j) { return load_entry(from(i, j)); },
        [weights = weights[matrix], factor = factor](int /*i*/, int j, E own, E /*across*/) {
          return own * (weights.data == nullptr ? factor : weights[j]);
        });
  }
};

template <class T>
struct MirroredCopy {
  Matrices<T> to;
  Matrices<T> lower;
  Real<T> factor;

  GRADKERN_DEVICE auto entries(std::int64_t matrix) const {
    using E = Entry<T>;
    return entry_pass(
        to[matrix], is_row_major(lower.first),
        [lower = lower[matrix]](int i, int j) {
          return i >= j ? load_entry(lower(i, j)) : zero<E>();
        },
        [this](int i, int j, E own, E across) {
          return mirror(i, j, (i >= j ? own : across) * factor);
        });
  }
};

/// to = (X + X^H) / (2 headroom). If `folded`, its upper triangle is moved onto the lower, which
/// leaves Re v^H X v as it is.
template <class T>
struct HermitianCopy {
  Matrices<T> to;
  Matrices<const T> x;
  Real<T> headroom;
  bool folded;

  GRADKERN_DEVICE auto entries(std::int64_t matrix) const {
    using E = Entry<T>;
    return entry_pass(
        to[matrix], is_row_major(x.first),
        [from = x[matrix]](int i, int j) { return load_entry(from(i, j)); },
        [this](int i, int j, E own, E across) {
          const E entry = hermitian_part(own, across, headroom);
          if (!folded || i == j) return entry;
          return i > j ? entry + entry : zero<E>();
        });
  }
};

/// Which products the vendor computes. Ours skips the half of the work that a triangle saves.
enum class VendorShare { none, square_products, all };

template <class Runtime>
VendorShare vendor_share(std::int64_t n) {
  // Our Hermitian product needs no passes to scale and mirror. The vendor's is faster by itself,
  // and those passes shrink beside it as n grows.
  constexpr int least_order_for_all = 512;
  if (!vendor_library<Runtime>::available) return VendorShare::none;
  return n >= least_order_for_all ? VendorShare::all : VendorShare::square_products;
}

/// The products of one call, and the workspace that they pass through: two matrices for each member
/// of a slice, and a `Column` for each of its columns.
template <class Runtime, class T, class Column>
class LargeProducts {
  // Named at each call, because nvcc 12.0 mangles bare designated initialisers there.
  using Product = MatrixProduct<T>;

 public:
  template <class Problem>
  LargeProducts(DeviceContext<Runtime>& context, const Problem& problem)
      : context_(context),
        n_(static_cast<int>(problem.n)),
        share_(vendor_share<Runtime>(problem.n)),
        most_(matrices_within<T>(slice_bytes, problem)) {
    first = second = packed_matrices<T>(nullptr, n_, is_row_major(problem.v));
    const std::int64_t entries = most_ * n_ * n_;
    carve_workspace(context, Part{first.first.data, entries}, Part{second.first.data, entries},
                    Part{v_copy_, share_ != VendorShare::none ? entries : 0},
                    Part{columns, most_ * n_});
  }

  /// Calls `body(slice)`, with `v` set for it.
  template <class Problem, class Body>
  void for_slices(const Problem& problem, const Body& body) {
    for_each_slice(problem.batch, most_, [&](const auto& slice) {
      count_ = slice.loop.extent;
      v = prepare(slice.of(problem.v, problem.V));
      body(slice);
    });
  }

  template <class Action>
  void each_entry(const Action& action) const {
    for_each_entry<T>(context_, count_, n_, action);
  }
  /// Calls `action(team, matrix * n + column)`.
  template <class Action>
  void each_column(const Action& action) const {
    for_each_line(context_, count_ * n_, action);
  }
  /// From the `status` of the columns. `codes` may be null.
  void report_status(StridedVector<std::int32_t> codes) const {
    if (codes.data == nullptr) return;
    for_each_line(context_, count_, ReportStatus<Column>{n_, columns, codes});
  }

  /// first = V second
  void v_times_second() {
    multiply(
        Product{.n = n_, .count = count_, .out = first, .left = v, .right = read_only(second)});
  }

  /// first = V^H second
  void adjoint_v_times_second() {
    multiply(Product{.n = n_,
                     .count = count_,
                     .out = first,
                     .left = transposed(v),
                     .right = read_only(second),
                     .conjugate_left = true});
  }

  /// second = H V, where H is the HermitianCopy of X.
  void hermitian_part_times_v(const Matrices<const T>& x, bool folded = false) {
    each_entry(HermitianCopy<T>{first, x, headroom(), folded});
    multiply(Product{.n = n_,
                     .count = count_,
                     .out = second,
                     .left = read_only(first),
                     .right = v,
                     .lower_left = folded});
  }

  /// first = V^H (X + X^H) V / (2 headroom)
  void to_eigenbasis(const Matrices<const T>& x) {
    hermitian_part_times_v(x);
    adjoint_v_times_second();
  }

  /// da = factor first V^H, which is Hermitian.
  void finish(const Matrices<T>& da, Real<T> factor = 1) {
    const bool direct = share_ != VendorShare::all;
    multiply(Product{.n = n_,
                     .count = count_,
                     .out = direct ? da : second,
                     .left = read_only(first),
                     .right = transposed(v),
                     .conjugate_right = true,
                     .hermitian = true,
                     .factor = direct ? factor : 1});
    if constexpr (vendor_library<Runtime>::available) {
      if (!direct) each_entry(MirroredCopy<T>{da, second, factor});
    }
  }

  Real<T> headroom() const { return product_headroom<Real<T>>(n_); }

  Matrices<const T> v = {};
  /// In V's order, because BLAS conjugates a factor only along with a transpose.
  Matrices<T> first;
  Matrices<T> second;
  Column* columns = nullptr;

 private:
  /// The vendor gets packed, aligned factors: it takes few strides, and its choice of kernel, and
  /// so its bits, depend on the alignment.
  Matrices<const T> prepare(const Matrices<const T>& factor) {
    const Matrices<T> copy = packed_matrices(v_copy_, n_, is_row_major(factor.first));
    const bool packed = factor.first.row_stride == copy.first.row_stride &&
                        factor.first.column_stride == copy.first.column_stride &&
                        (count_ == 1 || factor.stride == copy.stride);
    if (share_ == VendorShare::none) return factor;
    if (packed && is_aligned(factor.first.data, Buffer::alignment)) {
      return {factor.first, copy.stride};
    }
    each_entry(ScaledCopy<T>{copy, factor});
    return read_only(copy);
  }

  void multiply(const Product& product) {
    if constexpr (vendor_library<Runtime>::available) {
      const bool half = product.hermitian || product.lower_left;
      if (share_ >= (half ? VendorShare::all : VendorShare::square_products))
        return context_.vendor().multiply(context_.runtime(), product);
    }
    multiply_in_blocks(context_, product);
  }

  DeviceContext<Runtime>& context_;
  int n_;
  VendorShare share_;
  std::int64_t most_;
  std::int64_t count_ = 0;
  T* v_copy_ = nullptr;
};

}  // namespace gradkern::detail::device
