#pragma once

// out = convert(in), element by element through a loop nest. It serves mean_grad, where `in` is
// broadcast; diagonal, where it is strided; and diagonal_grad, where most elements are masked out.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/backends/device/runtime/fast_nest.hpp"
#include "gradkern/backends/device/simd/lane.hpp"
#include "gradkern/backends/device/simd/vector.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// Where `Masked`, a third operand counts the distance from a diagonal, and only the elements at
/// distance 0 are read. The others are zero.
template <class T, class Convert, bool Masked>
struct Gather {
  enum Operand { Out, In, Distance };
  static constexpr int operands = Masked ? 3 : 2;
  using Element = T;

  T* out;
  const T* in;
  /// Sorted by the output's strides.
  FastNest<operands> nest;
  Convert convert = {};
  /// The offsets of the first element.
  Offsets<operands> start = {};

  /// Steps `begin` to `end` of the outermost loop.
  Gather slice(std::int64_t begin, std::int64_t end) const {
    const Loop<operands>& outermost = nest.loops[nest.rank - 1];
    LoopNest<operands> loops;
    for (int level = 0; level + 1 < nest.rank; ++level) loops.wrap(nest.loops[level]);
    loops.wrap({end - begin, outermost.stride});
    Offsets<operands> first = start;
    for (int operand = In; operand < operands; ++operand)
      first[operand] += begin * outermost.stride[operand];
    return {out + begin * outermost.stride[Out], in, FastNest<operands>(loops), convert, first};
  }

  GRADKERN_DEVICE T read(const Offsets<operands>& at) const {
    if constexpr (Masked) {
      if (start[Distance] + at[Distance] != 0) return {};
    }
    return in[start[In] + at[In]];
  }
};

/// For any output. `Op` is a Gather. A thread has several loads in flight.
template <class Op>
struct ElementKernel {
  static constexpr int max_threads = 256;
  static constexpr int items_per_thread = 4;
  Op op;

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    const std::int64_t first = group * items_per_thread * max_threads + thread.index();
    Vector<typename Op::Element, items_per_thread> values{};
    Vector<std::int64_t, items_per_thread> targets{};
    GRADKERN_UNROLL
    for (int i = 0; i < items_per_thread; ++i) {
      if (first + i * max_threads >= op.nest.count) continue;
      const auto at = op.nest.offsets(first + i * max_threads);
      targets[i] = at[Op::Out];
      values[i] = op.read(at);
    }
    values = op.convert(values);
    GRADKERN_UNROLL
    for (int i = 0; i < items_per_thread; ++i) {
      if (first + i * max_threads < op.nest.count) op.out[targets[i]] = values[i];
    }
  }
};

/// For a dense output, which it writes in aligned vectors. A thread locates a vector's first
/// element and steps on to the others. To keep up with memory, it does both in 32 bits.
template <class Op>
class VectorKernel {
  using T = typename Op::Element;
  static constexpr int size = vector_size<T>;
  static constexpr int levels = 4;
  static constexpr bool masked = Op::operands == 3;

  /// Where an element is in the input, and how far from the diagonal.
  struct Cursor {
    int in;
    int distance;
  };

 public:
  static constexpr int max_threads = 256;
  static constexpr int vectors_per_thread = 4;
  /// Leaves room for the last work-group to run past the end.
  static constexpr std::int64_t index_limit = Divisor::limit / 2;

  static bool suits(const Op& op) {
    std::int64_t farthest = std::abs(op.start[Op::In]);
    for (int level = 0; level < op.nest.rank; ++level) {
      farthest += (op.nest.loops[level].extent - 1) * std::abs(op.nest.loops[level].stride[Op::In]);
    }
    return op.nest.rank <= levels && farthest < index_limit && is_aligned(op.out, sizeof(T)) &&
           (!masked || std::abs(op.start[Op::operands - 1]) < index_limit);
  }

  explicit VectorKernel(const Op& op)
      : op_(op),
        count_(static_cast<int>(op.nest.count)),
        misalignment_(misalignment(op.out)),
        start_(cursor_of(op.start)) {
    Cursor rewind{};
    for (int level = 0; level < levels; ++level) {
      const auto loop = level < op.nest.rank ? op.nest.loops[level] : Loop<Op::operands>{1, {}};
      const auto last = static_cast<int>(loop.extent - 1);
      extents_[level] = Divisor(loop.extent);
      strides_[level] = cursor_of(loop.stride);
      steps_[level] = moved(strides_[level], rewind, -1);
      rewind = moved(rewind, strides_[level], last);
    }
  }

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    const int first =
        (static_cast<int>(group) * vectors_per_thread * max_threads + thread.index()) * size -
        misalignment_;
    constexpr int spacing = max_threads * size;
    Vector<T, size> vectors[vectors_per_thread];
    unsigned unread = 0;
    GRADKERN_UNROLL
    for (int i = 0; i < vectors_per_thread; ++i) {
      if (!read_vector(first + i * spacing, vectors[i])) unread |= 1U << i;
    }
    GRADKERN_UNROLL
    for (int i = 0; i < vectors_per_thread; ++i) {
      if ((unread >> i & 1U) == 0)
        store_vector(op_.out + first + i * spacing, op_.convert(vectors[i]));
    }
    GRADKERN_UNROLL_BY(1)
    for (int index = first; unread != 0; unread >>= 1, index += spacing) {
      if ((unread & 1U) != 0) copy_one_by_one(max(index, 0), min(index + size, count_));
    }
  }

  std::int64_t groups() const {
    return ceil_div(count_ + misalignment_, size * vectors_per_thread * max_threads);
  }

 private:
  static Cursor cursor_of(const Offsets<Op::operands>& at) {
    return {static_cast<int>(at[Op::In]), masked ? static_cast<int>(at[Op::operands - 1]) : 0};
  }

  GRADKERN_HOST_DEVICE static Cursor moved(Cursor from, Cursor stride, int steps) {
    return {from.in + steps * stride.in, masked ? from.distance + steps * stride.distance : 0};
  }

  GRADKERN_DEVICE T read(Cursor cursor) const {
    return cursor.distance == 0 ? op_.in[cursor.in] : T{};
  }

  /// Reads nothing, and returns false, at the output's two ends and where the third loop restarts.
  GRADKERN_DEVICE bool read_vector(int first, Vector<T, size>& vector) const {
    if (first < 0 || first + size > count_) return false;
    Cursor cursor = start_;
    int left[levels - 1];  // steps until each loop starts again
    auto rest = static_cast<std::uint32_t>(first);
    GRADKERN_UNROLL
    for (int level = 0; level < levels - 1; ++level) {
      const Divisor::Division step = extents_[level].divide(rest);
      cursor = moved(cursor, strides_[level], static_cast<int>(step.remainder));
      left[level] = extent(level) - static_cast<int>(step.remainder);
      rest = step.quotient;
    }
    cursor = moved(cursor, strides_[levels - 1], static_cast<int>(rest));
    if (left[0] >= size) {
      read_run(cursor, vector);
      return true;
    }
    if (left[0] + extent(0) * (left[1] - 1 + extent(1) * (left[2] - 1)) < size) return false;

    GRADKERN_UNROLL
    for (int i = 0; i < size; ++i) {
      vector[i] = read(cursor);
      const bool wraps = --left[0] == 0;
      const bool wraps_twice = wraps && --left[1] == 0;
      if (wraps) left[0] = extent(0);
      if (wraps_twice) left[1] = extent(1);
      const Cursor steps[] = {steps_[0], steps_[1], steps_[2]};
      cursor =
          moved(cursor,
                {wraps ? (wraps_twice ? steps[2].in : steps[1].in) : steps[0].in,
                 wraps ? (wraps_twice ? steps[2].distance : steps[1].distance) : steps[0].distance},
                1);
    }
    return true;
  }

  /// A vector that lies within the innermost loop.
  GRADKERN_DEVICE void read_run(Cursor cursor, Vector<T, size>& vector) const {
    const Cursor stride = strides_[0];
    if (masked && (cursor.distance <= -size || cursor.distance >= size)) {
      vector = {};
    } else if (!masked && stride.in == 0) {
      const T value = read(cursor);
      GRADKERN_UNROLL
      for (int i = 0; i < size; ++i) vector[i] = value;
    } else if (!masked && stride.in == 1 && is_aligned(op_.in + cursor.in)) {
      vector = load_vector(op_.in + cursor.in);
    } else {
      GRADKERN_UNROLL
      for (int i = 0; i < size; ++i) vector[i] = read(moved(cursor, stride, i));
    }
  }

  GRADKERN_DEVICE void copy_one_by_one(int begin, int end) const {
    GRADKERN_UNROLL_BY(1)
    for (int index = begin; index < end; ++index) {
      op_.out[index] = op_.convert(Vector<T, 1>{{op_.read(op_.nest.offsets(index))}})[0];
    }
  }

  GRADKERN_DEVICE int extent(int level) const { return static_cast<int>(extents_[level].value()); }

  Op op_;
  int count_;
  /// Elements from the vector boundary before the output to its start.
  int misalignment_;
  Cursor start_;
  Divisor extents_[levels];
  Cursor strides_[levels];
  /// The move when a loop advances and those inside it start again.
  Cursor steps_[levels];
};

template <class Runtime, class Op>
void gather_elements(DeviceContext<Runtime>& context, const Op& op) {
  using Kernel = ElementKernel<Op>;
  context.launch({ceil_div(op.nest.count, Kernel::items_per_thread * Kernel::max_threads),
                  Kernel::max_threads},
                 Kernel{op});
}

template <class Runtime, class Op>
void gather_vectors(DeviceContext<Runtime>& context, const Op& op) {
  std::int64_t dense_stride = 1;
  for (int level = 0; level < op.nest.rank; ++level) {
    if (op.nest.loops[level].stride[Op::Out] != dense_stride) return gather_elements(context, op);
    dense_stride *= op.nest.loops[level].extent;
  }
  if (op.nest.count > VectorKernel<Op>::index_limit) {
    const std::int64_t extent = op.nest.loops[op.nest.rank - 1].extent;
    gather_vectors(context, op.slice(0, extent / 2));
    gather_vectors(context, op.slice(extent / 2, extent));
  } else if (VectorKernel<Op>::suits(op)) {
    const VectorKernel<Op> kernel(op);
    context.launch({kernel.groups(), kernel.max_threads}, kernel);
  } else {
    gather_elements(context, op);
  }
}

}  // namespace gradkern::detail::device
