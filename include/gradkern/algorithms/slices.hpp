#pragma once

// A batch of matrices as runs of evenly spaced members.

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/matrix_batch.hpp"

namespace gradkern::detail::inline GRADKERN_FLAGS {

/// Evenly spaced matrices, vectors or status codes.
template <class Item>
struct Series {
  Item first;
  std::int64_t stride;

  GRADKERN_HOST_DEVICE Item operator[](std::int64_t index) const {
    return first.at(index * stride);
  }
};

/// Contiguous matrices.
template <class T>
Series<StridedMatrix<T>> packed_matrices(T* data, std::int64_t n, bool row_major) {
  return {{data, row_major ? n : 1, row_major ? 1 : n}, n * n};
}

template <class T>
Series<StridedMatrix<T>> transposed(const Series<StridedMatrix<T>>& matrices) {
  return {matrices.first.transposed(), matrices.stride};
}

template <class T>
Series<StridedMatrix<const T>> read_only(const Series<StridedMatrix<T>>& matrices) {
  const StridedMatrix<T>& first = matrices.first;
  return {{first.data, first.row_stride, first.column_stride}, matrices.stride};
}

/// Evenly spaced members of a problem's batch.
template <class Problem>
struct Slice {
  Problem problem;
  std::int64_t first;
  std::int64_t count;

  template <class Item>
  Series<Item> of(const Batched<Item>& operand) const {
    return {problem.member(operand, first), problem.batch.loops[0].stride[operand.place]};
  }
};

/// Cuts a batch into slices of at most `most` members along its longest loop.
template <class Problem, class Visit>
void for_each_slice(const Problem& problem, std::int64_t most, Visit visit) {
  Slice<Problem> slice{problem, 0, 0};
  auto& batch = slice.problem.batch;
  std::swap(batch.loops[0],
            *std::max_element(batch.loops, batch.loops + batch.rank,
                              [](auto& a, auto& b) { return a.extent < b.extent; }));
  const std::int64_t longest = batch.loops[0].extent;
  for (; slice.first < batch.count; slice.first += slice.count) {
    slice.count = std::min(most, longest - slice.first % longest);
    visit(std::as_const(slice));
  }
}

/// How many of `count` matrices of order n fit in `bytes`: at least one.
template <class T>
std::int64_t matrices_within(std::int64_t bytes, std::int64_t n, std::int64_t count) {
  return std::clamp<std::int64_t>(bytes / (n * n * std::int64_t{sizeof(T)}), 1, count);
}

/// An operand of a problem that one operation hands to another.
template <class Item>
struct SeriesOperand {
  Batched<Item>& member;
  Series<Item> series;
};

template <class Item>
SeriesOperand<Item> operand(Batched<Item>& member,
                            const std::type_identity_t<Series<Item>>& series) {
  return {member, series};
}

/// Fills in a problem on `count` matrices of order n, which need no checks.
template <class Problem, class... Item>
void bind_series(Problem& problem, std::int64_t n, std::int64_t count,
                 const SeriesOperand<Item>&... operands) {
  static_assert(sizeof...(operands) == Problem::operands);
  int place = 0;
  ((operands.member = {operands.series.first, place++}), ...);
  problem.n = n;
  problem.batch.wrap({count, {operands.series.stride...}});
}

}  // namespace gradkern::detail::inline GRADKERN_FLAGS
