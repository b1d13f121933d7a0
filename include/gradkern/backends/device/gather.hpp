#pragma once

// out = convert(in), element by element through a loop nest. It serves mean_grad, where `in` is
// broadcast; diagonal, where it is strided; and diagonal_grad, where most elements are masked out.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "gradkern/backends/device/context.hpp"
#include "gradkern/backends/device/fast_nest.hpp"
#include "gradkern/backends/device/lane.hpp"
#include "gradkern/backends/device/vector.hpp"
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
  /// Of the first element.
  Offsets<operands> start = {};

  GRADKERN_DEVICE T read(const Offsets<operands>& at) const {
    if constexpr (Masked) {
      if (start[Distance] + at[Distance] != 0) return {};
    }
    return in[start[In] + at[In]];
  }
};

/// For any output. A thread has several loads in flight.
template <class Job>
struct ElementKernel {
  static constexpr int max_threads = 256;
  static constexpr int share = 4;
  Job job;

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    const std::int64_t first = group * share * max_threads + thread.index();
    Vector<typename Job::Element, share> values{};
    Vector<std::int64_t, share> places{};
    GRADKERN_UNROLL
    for (int i = 0; i < share; ++i) {
      if (first + i * max_threads >= job.nest.count) continue;
      const auto at = job.nest.offsets(first + i * max_threads);
      places[i] = at[Job::Out];
      values[i] = job.read(at);
    }
    values = job.convert(values);
    GRADKERN_UNROLL
    for (int i = 0; i < share; ++i) {
      if (first + i * max_threads < job.nest.count) job.out[places[i]] = values[i];
    }
  }
};

/// For a dense output, which it writes in aligned vectors. A thread locates a vector's first
/// element, and finds the others by stepping through the three innermost loops.
template <class Job>
class VectorKernel {
  using T = typename Job::Element;
  static constexpr int size = vector_size<T>;
  static constexpr int levels = 3;
  static constexpr bool masked = Job::operands == 3;

 public:
  static constexpr int max_threads = 256;
  static constexpr int share = 2;

  /// Stepping is in 32 bits, from each vector's own start.
  static bool suits(const Job& job) {
    constexpr std::int64_t reach = Divisor::limit / (4 * size);
    std::int64_t dense = 1;
    for (int level = 0; level < job.nest.rank; ++level) {
      const auto& loop = job.nest.loops[level];
      if (loop.stride[Job::Out] != dense) return false;
      const std::int64_t steps = level + 1 < std::min(job.nest.rank, levels) ? loop.extent : 1;
      if (level < levels && std::abs(loop.stride[Job::In]) * steps > reach) return false;
      if (masked && loop.stride[Job::operands - 1] != 0 && loop.extent > reach) return false;
      dense *= loop.extent;
    }
    return is_aligned(job.out, sizeof(T));
  }

  explicit VectorKernel(const Job& job) : job_(job), lead_(misalignment(job.out)) {
    Offsets<Job::operands> rewind{};
    for (int level = 0; level < levels; ++level) {
      if (level >= job.nest.rank) job_.nest.loops[level] = {1, {}};
      const auto& loop = job_.nest.loops[level];
      extents_[level] = static_cast<int>(std::min<std::int64_t>(loop.extent, size));
      for (int operand = Job::In; operand < Job::operands; ++operand) {
        steps_[level][operand] = static_cast<int>(loop.stride[operand] - rewind[operand]);
        rewind[operand] += (loop.extent - 1) * loop.stride[operand];
      }
    }
  }

  std::int64_t groups() const {
    return ceil_div(job_.nest.count + lead_, size * share * max_threads);
  }

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    const auto first = [&](int i) {
      return ((group * share + i) * max_threads + thread.index()) * size - lead_;
    };
    Vector<T, size> vectors[share];
    bool whole[share];
    GRADKERN_UNROLL
    for (int i = 0; i < share; ++i) whole[i] = read_vector(first(i), vectors[i]);
    GRADKERN_UNROLL
    for (int i = 0; i < share; ++i) {
      if (whole[i]) store_vector(job_.out + first(i), job_.convert(vectors[i]));
    }
    GRADKERN_UNROLL_BY(1)
    for (int i = 0; i < share; ++i) {
      if (!(i == 0 ? whole[0] : whole[1])) copy_one_by_one(first(i));
    }
  }

 private:
  /// False at the output's two ends, and where the third loop starts again.
  GRADKERN_DEVICE bool read_vector(std::int64_t first, Vector<T, size>& vector) const {
    if (first < 0 || first + size > job_.nest.count) return false;
    // Steps until each loop starts again, counted only as far as one vector can go.
    int left[levels];
    const auto at = job_.nest.template locate<levels>(first, [&](int level, std::int64_t position) {
      left[level] =
          static_cast<int>(min<std::int64_t>(job_.nest.loops[level].extent - position, size));
    });
    const std::int64_t in = job_.start[Job::In] + at[Job::In];
    int distance = 0;
    if constexpr (masked)
      distance = static_cast<int>(job_.start[Job::Distance] + at[Job::Distance]);
    if (left[0] == size) {
      read_run(in, distance, vector);
      return true;
    }
    if (left[0] + extents_[0] * (left[1] - 1 + extents_[1] * (left[2] - 1)) < size) return false;

    int offset = 0;
    GRADKERN_UNROLL
    for (int i = 0; i < size; ++i) {
      vector[i] = distance == 0 ? job_.in[in + offset] : T{};
      const bool wraps = --left[0] == 0;
      const bool wraps_twice = wraps && --left[1] == 0;
      if (wraps) left[0] = extents_[0];
      if (wraps_twice) left[1] = extents_[1];
      const auto step = [&](int operand) {
        return wraps ? (wraps_twice ? steps_[2][operand] : steps_[1][operand]) : steps_[0][operand];
      };
      offset += step(Job::In);
      if constexpr (masked) distance += step(Job::Distance);
    }
    return true;
  }

  /// A vector that lies within the innermost loop.
  GRADKERN_DEVICE void read_run(std::int64_t in, int distance, Vector<T, size>& vector) const {
    const int stride = steps_[0][Job::In];
    if constexpr (masked) {
      vector = {};
      if (distance <= -size || distance >= size) return;
    } else if (stride == 0) {
      const T value = job_.in[in];
      GRADKERN_UNROLL
      for (int i = 0; i < size; ++i) vector[i] = value;
      return;
    } else if (stride == 1 && is_aligned(job_.in + in)) {
      vector = load_vector(job_.in + in);
      return;
    }
    GRADKERN_UNROLL
    for (int i = 0; i < size; ++i) {
      if (distance == 0) vector[i] = job_.in[in + i * stride];
      if constexpr (masked) distance += steps_[0][Job::Distance];
    }
  }

  GRADKERN_DEVICE void copy_one_by_one(std::int64_t first) const {
    const std::int64_t end = min(first + size, job_.nest.count);
    GRADKERN_UNROLL_BY(1)
    for (std::int64_t index = max<std::int64_t>(first, 0); index < end; ++index) {
      job_.out[index] = job_.convert(Vector<T, 1>{{job_.read(job_.nest.offsets(index))}})[0];
    }
  }

  Job job_;
  /// Elements from the vector boundary before the output to its start.
  int lead_;
  int extents_[levels];
  /// The change in each operand when a loop advances and those inside it start again.
  int steps_[levels][3] = {};
};

template <class Runtime, class Job>
void gather_elements(DeviceContext<Runtime>& context, const Job& job) {
  using Kernel = ElementKernel<Job>;
  context.launch(
      {ceil_div(job.nest.count, Kernel::share * Kernel::max_threads), Kernel::max_threads},
      Kernel{job});
}

template <class Runtime, class Job>
void gather_vectors(DeviceContext<Runtime>& context, const Job& job) {
  if (!VectorKernel<Job>::suits(job)) return gather_elements(context, job);
  const VectorKernel<Job> kernel(job);
  context.launch({kernel.groups(), kernel.max_threads}, kernel);
}

}  // namespace gradkern::detail::device
