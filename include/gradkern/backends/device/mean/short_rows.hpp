#pragma once

// Packed rows so short that one load holds whole ones. kernel.hpp would spend more on finding each
// output than on its terms.

#include <cstdint>

#include "gradkern/backends/device/mean/sums.hpp"
#include "gradkern/backends/device/simd/vector.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/mean.hpp"

namespace gradkern::detail::device {

template <class T>
class ShortRowsKernel {
  using R = Real<T>;
  static constexpr int size = vector_size<T>;
  static constexpr int vectors_per_thread = 4;

 public:
  static constexpr int max_threads = 256;

  static bool suits(const MeanProblem<T>& problem) {
    const std::int64_t length = problem.reduced.count;
    return length > 1 && size % length == 0 && problem.kept.count * length % size == 0 &&
           problem.reduced.rank == 1 && problem.reduced.loops[0].stride[0] == 1 &&
           problem.kept.rank == 1 && problem.kept.loops[0].stride[problem.X] == length;
  }

  explicit ShortRowsKernel(const MeanProblem<T>& problem)
      : x_(problem.x),
        y_(problem.y),
        y_stride_(problem.kept.loops[0].stride[problem.Y]),
        length_(static_cast<int>(problem.reduced.count)),
        vectors_(problem.kept.count * length_ / size),
        y_step_(y_stride_ * (size / length_)),
        reciprocal_(length_) {}

  std::int64_t groups() const { return ceil_div(vectors_, vectors_per_thread * max_threads); }

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    const std::int64_t first = group * vectors_per_thread * max_threads + thread.index();
    const auto left =
        static_cast<int>(min<std::int64_t>(vectors_ - first, vectors_per_thread * max_threads));
    Vector<T, size> loaded[vectors_per_thread] = {};
    const auto load_all = [&](auto fetch) {
      GRADKERN_UNROLL
      for (int i = 0; i < vectors_per_thread; ++i) {
        if (i * max_threads < left) loaded[i] = fetch(x_ + (first + i * max_threads) * size);
      }
    };
    if (is_aligned(x_)) {
      load_all([](const T* from) { return load_vector(from); });
    } else {
      load_all([](const T* from) { return load_singly<size>(from); });
    }
    GRADKERN_UNROLL
    for (int i = 0; i < vectors_per_thread; ++i) {
      if (i * max_threads < left) write_means(loaded[i], y_ + (first + i * max_threads) * y_step_);
    }
  }

 private:
  GRADKERN_DEVICE void write_means(const Vector<T, size>& rows, T* y) const {
    GuardedSum<R> sums[size];
    GRADKERN_UNROLL
    for (int i = 0; i < size; ++i) sums[i] = GuardedSum<R>::of(static_cast<R>(rows[i]));
    GRADKERN_UNROLL
    for (int distance = 1; distance < size; distance *= 2) {
      GRADKERN_UNROLL
      for (int i = 0; i < size; i += 2 * distance) {
        if (distance == 1 || distance < length_) sums[i] = sums[i] + sums[i + distance];
      }
    }
    GRADKERN_UNROLL
    for (int i = 0; i < size; i += 2) {
      if ((i & (length_ - 1)) != 0) continue;
      *y = static_cast<T>(mean_of(sums[i], reciprocal_));
      y += y_stride_;
    }
  }

  const T* x_;
  T* y_;
  std::int64_t y_stride_;
  int length_;
  std::int64_t vectors_;
  /// From one vector's first output to the next one's.
  std::int64_t y_step_;
  Reciprocal<R> reciprocal_;
};

}  // namespace gradkern::detail::device
