#pragma once

// A batch of matrices as runs of evenly spaced members.

#include <algorithm>
#include <cstdint>
#include <utility>

#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/matrix_batch.hpp"

namespace gradkern::detail::inline GRADKERN_FLAGS {

/// Evenly spaced StridedMatrix or StridedVector.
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

/// Evenly spaced members of a batch.
template <int Operands>
struct Slice {
  Offsets<Operands> start;
  Loop<Operands> loop;

  template <class Item>
  Series<Item> of(const Item& item, int operand) const {
    return {item.at(start[operand]), loop.stride[operand]};
  }
  /// For status codes, which may be null.
  StridedVector<std::int32_t> of(std::int32_t* codes, int operand) const {
    return {codes == nullptr ? nullptr : codes + start[operand], loop.stride[operand]};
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

/// How many of a batch's matrices of `T` fit in `bytes`: at least one.
template <class T, class Problem>
std::int64_t matrices_within(std::int64_t bytes, const Problem& problem) {
  return std::clamp<std::int64_t>(bytes / (problem.n * problem.n * std::int64_t{sizeof(T)}), 1,
                                  problem.batch.count);
}

}  // namespace gradkern::detail::inline GRADKERN_FLAGS
