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
  /// Of the first element.
  Offsets<operands> start = {};

  /// Steps `begin` to `end` of the outermost loop.
  Gather part(std::int64_t begin, std::int64_t end) const {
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
/// element and steps on to the others. To keep up with memory, it does both in 32 bits.
template <class Job>
class VectorKernel {
  using T = typename Job::Element;
  static constexpr int size = vector_size<T>;
  static constexpr int levels = 4;
  static constexpr bool masked = Job::operands == 3;

  /// Where an element is in the input, and how far from the diagonal.
  struct Place {
    int in;
    int distance;
  };

 public:
  static constexpr int max_threads = 256;
  static constexpr int share = 4;
  /// For indices and offsets. It leaves room for the last work-group to run past the end.
  static constexpr std::int64_t reach = Divisor::limit / 2;

  static bool suits(const Job& job) {
    std::int64_t span = std::abs(job.start[Job::In]);
    for (int level = 0; level < job.nest.rank; ++level) {
      span += (job.nest.loops[level].extent - 1) * std::abs(job.nest.loops[level].stride[Job::In]);
    }
    return job.nest.rank <= levels && span < reach && is_aligned(job.out, sizeof(T)) &&
           (!masked || std::abs(job.start[Job::operands - 1]) < reach);
  }

  explicit VectorKernel(const Job& job)
      : job_(job),
        count_(static_cast<int>(job.nest.count)),
        lead_(misalignment(job.out)),
        start_(place_of(job.start)) {
    Place rewind{};
    for (int level = 0; level < levels; ++level) {
      const auto loop = level < job.nest.rank ? job.nest.loops[level] : Loop<Job::operands>{1, {}};
      const auto last = static_cast<int>(loop.extent - 1);
      extents_[level] = Divisor(loop.extent);
      strides_[level] = place_of(loop.stride);
      steps_[level] = moved(strides_[level], rewind, -1);
      rewind = moved(rewind, strides_[level], last);
    }
  }

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    const int first =
        (static_cast<int>(group) * share * max_threads + thread.index()) * size - lead_;
    constexpr int spacing = max_threads * size;
    Vector<T, size> vectors[share];
    unsigned unread = 0;
    GRADKERN_UNROLL
    for (int i = 0; i < share; ++i) {
      if (!read_vector(first + i * spacing, vectors[i])) unread |= 1U << i;
    }
    GRADKERN_UNROLL
    for (int i = 0; i < share; ++i) {
      if ((unread >> i & 1U) == 0)
        store_vector(job_.out + first + i * spacing, job_.convert(vectors[i]));
    }
    GRADKERN_UNROLL_BY(1)
    for (int index = first; unread != 0; unread >>= 1, index += spacing) {
      if ((unread & 1U) != 0) copy_one_by_one(max(index, 0), min(index + size, count_));
    }
  }

  std::int64_t groups() const { return ceil_div(count_ + lead_, size * share * max_threads); }

 private:
  static Place place_of(const Offsets<Job::operands>& at) {
    return {static_cast<int>(at[Job::In]), masked ? static_cast<int>(at[Job::operands - 1]) : 0};
  }

  GRADKERN_HOST_DEVICE static Place moved(Place from, Place stride, int steps) {
    return {from.in + steps * stride.in, masked ? from.distance + steps * stride.distance : 0};
  }

  GRADKERN_DEVICE T read(Place place) const {
    return place.distance == 0 ? job_.in[place.in] : T{};
  }

  /// False at the output's two ends, and where the third loop starts again.
  GRADKERN_DEVICE bool read_vector(int first, Vector<T, size>& vector) const {
    if (first < 0 || first + size > count_) return false;
    Place place = start_;
    int left[levels - 1];  // steps until each loop starts again
    auto rest = static_cast<std::uint32_t>(first);
    GRADKERN_UNROLL
    for (int level = 0; level < levels - 1; ++level) {
      const Divisor::Division step = extents_[level].divide(rest);
      place = moved(place, strides_[level], static_cast<int>(step.remainder));
      left[level] = extent(level) - static_cast<int>(step.remainder);
      rest = step.quotient;
    }
    place = moved(place, strides_[levels - 1], static_cast<int>(rest));
    if (left[0] >= size) {
      read_run(place, vector);
      return true;
    }
    if (left[0] + extent(0) * (left[1] - 1 + extent(1) * (left[2] - 1)) < size) return false;

    GRADKERN_UNROLL
    for (int i = 0; i < size; ++i) {
      vector[i] = read(place);
      const bool wraps = --left[0] == 0;
      const bool wraps_twice = wraps && --left[1] == 0;
      if (wraps) left[0] = extent(0);
      if (wraps_twice) left[1] = extent(1);
      const Place steps[] = {steps_[0], steps_[1], steps_[2]};
      place =
          moved(place,
                {wraps ? (wraps_twice ? steps[2].in : steps[1].in) : steps[0].in,
                 wraps ? (wraps_twice ? steps[2].distance : steps[1].distance) : steps[0].distance},
                1);
    }
    return true;
  }

  /// A vector that lies within the innermost loop.
  GRADKERN_DEVICE void read_run(Place place, Vector<T, size>& vector) const {
    const Place stride = strides_[0];
    if (masked && (place.distance <= -size || place.distance >= size)) {
      vector = {};
    } else if (!masked && stride.in == 0) {
      const T value = read(place);
      GRADKERN_UNROLL
      for (int i = 0; i < size; ++i) vector[i] = value;
    } else if (!masked && stride.in == 1 && is_aligned(job_.in + place.in)) {
      vector = load_vector(job_.in + place.in);
    } else {
      GRADKERN_UNROLL
      for (int i = 0; i < size; ++i) vector[i] = read(moved(place, stride, i));
    }
  }

  GRADKERN_DEVICE void copy_one_by_one(int begin, int end) const {
    GRADKERN_UNROLL_BY(1)
    for (int index = begin; index < end; ++index) {
      job_.out[index] = job_.convert(Vector<T, 1>{{job_.read(job_.nest.offsets(index))}})[0];
    }
  }

  GRADKERN_DEVICE int extent(int level) const { return static_cast<int>(extents_[level].value()); }

  Job job_;
  int count_;
  /// Elements from the vector boundary before the output to its start.
  int lead_;
  Place start_;
  Divisor extents_[levels];
  Place strides_[levels];
  /// The move when a loop advances and those inside it start again.
  Place steps_[levels];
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
  std::int64_t dense_stride = 1;
  for (int level = 0; level < job.nest.rank; ++level) {
    if (job.nest.loops[level].stride[Job::Out] != dense_stride)
      return gather_elements(context, job);
    dense_stride *= job.nest.loops[level].extent;
  }
  if (job.nest.count > VectorKernel<Job>::reach) {
    const std::int64_t extent = job.nest.loops[job.nest.rank - 1].extent;
    gather_vectors(context, job.part(0, extent / 2));
    gather_vectors(context, job.part(extent / 2, extent));
  } else if (VectorKernel<Job>::suits(job)) {
    const VectorKernel<Job> kernel(job);
    context.launch({kernel.groups(), kernel.max_threads}, kernel);
  } else {
    gather_elements(context, job);
  }
}

}  // namespace gradkern::detail::device
