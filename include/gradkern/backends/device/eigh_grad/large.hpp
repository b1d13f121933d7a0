#pragma once

// Both gradients for matrices too large for one work-group, as a few matrix products: our own, or
// the vendor's.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "gradkern/backends/device/eigh_grad/coupling.hpp"
#include "gradkern/backends/device/eigh_grad/product.hpp"
#include "gradkern/backends/device/for_each_entry.hpp"
#include "gradkern/backends/device/for_each_line.hpp"
#include "gradkern/backends/device/workspace_plan.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/eigh_grad.hpp"

namespace gradkern::detail::device {

template <class T>
using Matrices = Series<StridedMatrix<T>>;

/// to = from * diag(weights), or just from.
template <class T>
struct ScaledCopy {
  Matrices<T> to;
  Matrices<const T> from;
  Series<StridedVector<const Real<T>>> weights = {};

  GRADKERN_DEVICE auto entries(std::int64_t matrix) const {
    using E = Entry<T>;
    return entry_pass(
        to[matrix], is_row_major(from.first),
        [from = from[matrix]](int i, int j) { return load_entry(from(i, j)); },
        [weights = weights[matrix]](int /*i*/, int j, E own, E /*across*/) {
          return weights.data == nullptr ? own : own * weights[j];
        });
  }
};

template <class T>
struct MirroredCopy {
  Matrices<T> to;
  Matrices<T> lower;

  GRADKERN_DEVICE auto entries(std::int64_t matrix) const {
    using E = Entry<T>;
    return entry_pass(
        to[matrix], is_row_major(lower.first),
        [lower = lower[matrix]](int i, int j) {
          return i >= j ? load_entry(lower(i, j)) : zero<E>();
        },
        [](int i, int j, E own, E across) { return mirror(i, j, i >= j ? own : across); });
  }
};

/// Turns M into K: first line by line, then entry by entry.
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
    EigenpairFacts<E> own{w[matrix][j], dw[matrix][j], status::ok, 0, zero<E>()};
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

template <class E>
struct ReportStatus {
  int n;
  const EigenpairFacts<E>* facts;
  StridedVector<std::int32_t> codes;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t matrix) const {
    const std::int32_t code = matrix_status(team, n, facts + matrix * n);
    if (team.leads) codes[matrix] = code;
  }
};

/// Evenly spaced members of a batch.
template <int Operands>
struct Slice {
  Offsets<Operands> start;
  Loop<Operands> loop;

  template <class Item>
  Series<Item> of(const Item& item, int operand) const {
    return {item.at(start[operand]), loop.stride[operand]};
  }
};

/// Cuts a batch into slices of at most `most` members along its longest loop.
template <int Operands, class Visit>
void for_each_slice(LoopNest<Operands> batch, std::int64_t most, Visit visit) {
  std::swap(batch.loops[0],
            *std::max_element(batch.loops, batch.loops + batch.rank,
                              [](auto& a, auto& b) { return a.extent < b.extent; }));
  const Loop<Operands> longest = batch.loops[0];
  for (std::int64_t first = 0; first < batch.count;) {
    const std::int64_t count = std::min(most, longest.extent - first % longest.extent);
    visit(Slice<Operands>{batch.offsets(first), {count, longest.stride}});
    first += count;
  }
}

/// Which products the vendor computes. Ours computes half of a Hermitian one, and mirrors it too.
enum class VendorShare { none, square_products, all };

/// The products of one call, and the workspace that they pass through.
template <class Runtime, class T>
class LargeGradient {
 public:
  template <class Problem>
  LargeGradient(DeviceContext<Runtime>& context, const Problem& problem, VendorShare share)
      : context_(context), n_(static_cast<int>(problem.n)), share_(share) {
    // Enough to fill a large device many times over, so the workspace doesn't grow with the batch.
    constexpr std::int64_t buffer_bytes = std::int64_t{128} << 20;
    most_ = std::clamp<std::int64_t>(buffer_bytes / (problem.n * n_ * std::int64_t{sizeof(T)}), 1,
                                     problem.batch.count);
    first_ = second_ = packed_matrices<T>(nullptr, n_, is_row_major(problem.v));
    const std::int64_t entries = most_ * n_ * n_;
    carve_workspace(context, Part{first_.first.data, entries}, Part{second_.first.data, entries},
                    Part{v_copy_, share != VendorShare::none ? entries : 0},
                    Part{facts_, most_ * n_});
  }

  void run(const EigvalshGradProblem<T>& problem) {
    for_each_slice(problem.batch, most_, [&](const auto& slice) {
      count_ = slice.loop.extent;
      const Matrices<const T> v = prepare(slice.of(problem.v, problem.V), v_copy_);
      for_each_entry<T>(context_, count_, n_,
                        ScaledCopy<T>{first_, v, slice.of(problem.dw, problem.DW)});
      finish(slice.of(problem.da, problem.DA), v);
    });
  }

  void run(const EighGradProblem<T>& problem) {
    for_each_slice(problem.batch, most_, [&](const auto& slice) {
      count_ = slice.loop.extent;
      const Matrices<const T> v = prepare(slice.of(problem.v, problem.V), v_copy_);
      const Matrices<const T> dv = slice.of(problem.dv, problem.DV);
      multiply({.n = n_,
                .count = count_,
                .out = first_,
                .left = transposed(v),
                .right = prepare(dv, second_.first.data),
                .conjugate_left = true});
      const Couplings<T> couplings{n_,
                                   second_,
                                   first_,
                                   v,
                                   dv,
                                   slice.of(problem.w, problem.W),
                                   slice.of(problem.dw, problem.DW),
                                   problem.half_broadening,
                                   facts_};
      for_each_line(context_, count_ * n_, couplings);
      if (problem.status != nullptr) {
        const StridedVector<std::int32_t> codes{problem.status + slice.start[problem.Status],
                                                slice.loop.stride[problem.Status]};
        for_each_line(context_, count_, ReportStatus<Entry<T>>{n_, facts_, codes});
      }
      for_each_entry<T>(context_, count_, n_, couplings);
      multiply({.n = n_, .count = count_, .out = first_, .left = v, .right = read_only(second_)});
      finish(slice.of(problem.da, problem.DA), v);
    });
  }

 private:
  /// The vendor gets packed, aligned factors: it takes few strides, and its choice of kernel, and
  /// so its bits, depend on the alignment.
  Matrices<const T> prepare(const Matrices<const T>& factor, T* spare) {
    const Matrices<T> copy = packed_matrices(spare, n_, is_row_major(factor.first));
    const bool packed = factor.first.row_stride == copy.first.row_stride &&
                        factor.first.column_stride == copy.first.column_stride &&
                        (count_ == 1 || factor.stride == copy.stride);
    if (share_ == VendorShare::none) return factor;
    if (packed && is_aligned(factor.first.data, Buffer::alignment)) {
      return {factor.first, copy.stride};
    }
    for_each_entry<T>(context_, count_, n_, ScaledCopy<T>{copy, factor});
    return read_only(copy);
  }

  void multiply(const MatrixProduct<T>& product) {
    if constexpr (vendor_library<Runtime>::available) {
      if (share_ >= (product.hermitian ? VendorShare::all : VendorShare::square_products))
        return context_.vendor().multiply(context_.runtime(), product);
    }
    multiply_in_blocks(context_, product);
  }

  /// da = (the first buffer) V^H
  void finish(const Matrices<T>& da, const Matrices<const T>& v) {
    const bool by_vendor = share_ == VendorShare::all;
    multiply({.n = n_,
              .count = count_,
              .out = by_vendor ? second_ : da,
              .left = read_only(first_),
              .right = transposed(v),
              .conjugate_right = true,
              .hermitian = true});
    if (by_vendor) for_each_entry<T>(context_, count_, n_, MirroredCopy<T>{da, second_});
  }

  DeviceContext<Runtime>& context_;
  int n_;
  VendorShare share_;
  std::int64_t most_;
  std::int64_t count_ = 0;
  /// In V's order, because BLAS conjugates a factor only along with a transpose.
  Matrices<T> first_;
  Matrices<T> second_;
  T* v_copy_ = nullptr;
  EigenpairFacts<Entry<T>>* facts_ = nullptr;
};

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
