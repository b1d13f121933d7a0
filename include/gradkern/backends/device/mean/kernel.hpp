#pragma once

// A work-group sums one *chunk* of the terms for a tile of outputs. In each *round* of its loop, a
// thread makes `Terms` loads for each of `Outputs` sources. A load has `Width` elements, which
// belong to neighbouring outputs if `Across`, and otherwise to one output.
//
// Which thread adds which term depends on shapes and strides alone, never on the address. A mean
// suffers at most 15 roundings in a row, each of half an epsilon: 3 within a vector, 6 between
// lanes, 1 for each of four compensated sums, and 2 to divide.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gradkern/backends/device/mean/sums.hpp"
#include "gradkern/backends/device/runtime/fast_nest.hpp"
#include "gradkern/backends/device/simd/shuffle.hpp"
#include "gradkern/backends/device/simd/vector.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// A work-group's threads are a grid: along the terms, and across the outputs.
struct MeanTileShape {
  int threads_along;
  int threads_across;
  /// Whether the threads that share an output are neighbours. Their number is then a power of two.
  bool along_fastest;
};

/// `In` is the element format, or the GuardedSum of an earlier pass.
template <class T, class In>
struct MeanPass {
  const In* x;
  T* y;
  FastNest<2> kept;
  FastNest<1> reduced;
  Reciprocal<Real<T>> reciprocal;
  MeanTileShape shape = {};
  /// The terms of a chunk, counted in loads.
  int chunk_length = 0;
  std::int64_t tiles = 0;
  /// [chunk][output], if there are several chunks.
  GuardedSum<Real<T>>* partial_sums = nullptr;
};

template <class T, class In, int Width, bool Across, int Outputs, int Terms>
struct MeanKernel : MeanPass<T, In> {
  static constexpr int max_threads = 256;
  using R = Real<T>;
  using Sum = GuardedSum<R>;
  static constexpr int outputs_per_load = Across ? Width : 1;
  static constexpr int terms_per_load = Width / outputs_per_load;
  static constexpr int sums = Outputs * outputs_per_load;

  using MeanPass<T, In>::shape;
  /// Divides a thread's index by the extent that varies fastest.
  Divisor by_fastest;

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    const auto [slow, fast] = by_fastest.divide(static_cast<std::uint32_t>(thread.index()));
    const int thread_along = static_cast<int>(shape.along_fastest ? fast : slow);
    const int thread_across = static_cast<int>(shape.along_fastest ? slow : fast);
    const std::int64_t chunk = this->partial_sums == nullptr ? 0 : group / this->tiles;
    const std::int64_t first = (group - chunk * this->tiles) * shape.threads_across * sums;
    const auto output_in_tile = [&](int sum) {
      return Across ? thread_across * Width + sum : sum * shape.threads_across + thread_across;
    };

    const In* sources[Outputs];
    GRADKERN_UNROLL
    for (int i = 0; i < Outputs; ++i) {
      // Past the last output a thread repeats it, and so needs no tests in its loop.
      const std::int64_t output =
          min(first + output_in_tile(i), this->kept.count - outputs_per_load);
      sources[i] = this->x + this->kept.offsets(output)[0];
    }
    const OwnTerms terms = terms_of(chunk, thread_along);
    Accumulator accumulators[sums];
    add_terms(accumulators, sources, terms);

    const int shuffled = shape.along_fastest ? min(shape.threads_along, Thread::width) : 1;
    const int partials =
        shape.along_fastest ? (shape.threads_along - 1) / Thread::width + 1 : shape.threads_along;
    const int partial = shape.along_fastest ? thread_along / Thread::width : thread_along;
    const bool writes_directly = !Across && partials == 1;
    const int tile = shape.threads_across * sums;
    Sum* shared = static_cast<Sum*>(thread.local_memory());
    GRADKERN_UNROLL
    for (int i = 0; i < sums; ++i) {
      Sum total =
          guarded(accumulators[i], Across ? sources[0] + i : sources[Across ? 0 : i], terms);
      if (!Across && shuffled > 1)
        total = reduce_lanes(thread, total, shuffled, [](Sum a, Sum b) { return a + b; });
      if ((thread_along & (shuffled - 1)) != 0 || thread_along >= shape.threads_along) continue;
      if (writes_directly) {
        write(total, first + output_in_tile(i), chunk);
      } else {
        shared[partial * tile + output_in_tile(i)] = total;
      }
    }
    if (writes_directly) return;

    thread.barrier();
    GRADKERN_UNROLL_BY(1)
    for (int own = thread.index(); own < tile; own += max_threads) {
      MeanAccumulator<R> all;
      GRADKERN_UNROLL_BY(2)
      for (int i = 0; i < partials; ++i) all.add(shared[i * tile + own]);
      write(all.total(), first + own, chunk);
    }
  }

 private:
  using Load = Vector<In, Width>;

  static constexpr bool second_pass = std::is_same_v<In, Sum>;
  using Accumulator = std::conditional_t<second_pass, MeanAccumulator<R>, CompensatedSum<R>>;

  /// A thread makes every `threads_along`th of the `length` loads from `begin` on.
  struct OwnTerms {
    std::int64_t begin;
    int length;
  };

  GRADKERN_DEVICE OwnTerms terms_of(std::int64_t chunk, int thread_along) const {
    const std::int64_t begin = chunk * this->chunk_length;
    const auto length = static_cast<int>(
        min<std::int64_t>(this->chunk_length, this->reduced.count / terms_per_load - begin));
    return {begin + thread_along, thread_along < shape.threads_along ? length - thread_along : 0};
  }

  GRADKERN_DEVICE std::int64_t offset_of(OwnTerms terms, int load) const {
    return this->reduced.offsets((terms.begin + load) * terms_per_load)[0];
  }

  GRADKERN_DEVICE void add_terms(Accumulator* accumulators, const In* const* sources,
                                 OwnTerms terms) const {
    const int threads_along = shape.threads_along;
    const std::int64_t step = this->reduced.loops[0].stride[0] * terms_per_load * threads_along;
    std::int64_t next = this->reduced.loops[0].stride[0] * terms_per_load * terms.begin;
    GRADKERN_UNROLL_BY(1)
    for (int load = 0; load < terms.length; load += Terms * threads_along) {
      std::int64_t offsets[Terms];
      GRADKERN_UNROLL
      for (int j = 0; j < Terms; ++j, next += step) offsets[j] = next;
      if (this->reduced.rank > 1) {
        GRADKERN_UNROLL
        for (int j = 0; j < Terms; ++j)
          offsets[j] = offset_of(terms, min(load + j * threads_along, terms.length - 1));
      }
      Load values[Outputs][Terms] = {};
      const auto load_all = [&](auto fetch) {
        GRADKERN_UNROLL
        for (int j = 0; j < Terms; ++j) {
          if (j > 0 && load + j * threads_along >= terms.length) continue;
          GRADKERN_UNROLL
          for (int i = 0; i < Outputs; ++i) values[i][j] = fetch(sources[i] + offsets[j]);
        }
      };
      if constexpr (Width == 1) {
        load_all([](const In* from) { return Load{{*from}}; });
      } else if (is_aligned(this->x, sizeof(Load))) {
        load_all([](const In* from) { return load_vector<In, Width>(from); });
      } else {
        load_all([](const In* from) { return load_singly<Width>(from); });
      }
      GRADKERN_UNROLL
      for (int i = 0; i < sums; ++i) add_loads(accumulators[i], values[Across ? 0 : i], i);
    }
  }

  /// Adds up to eight terms pairwise before each compensated addition, which costs more.
  GRADKERN_DEVICE static void add_loads(Accumulator& accumulator, const Load* values, int sum) {
    constexpr int count = Terms * terms_per_load;
    constexpr int most = second_pass ? 1 : count < 8 ? count : 8;
    const auto term = [&](int i) {
      using Term = std::conditional_t<second_pass, Sum, R>;
      return static_cast<Term>(values[i / terms_per_load][Across ? sum : i % terms_per_load]);
    };
    GRADKERN_UNROLL
    for (int i = 0; i < count; i += most) accumulator.add(add_pairwise<most>(term, i));
  }

  template <int Count, class Term>
  GRADKERN_DEVICE static auto add_pairwise(Term term, int first) -> decltype(term(0)) {
    if constexpr (Count == 1) {
      return term(first);
    } else {
      return add_pairwise<Count / 2>(term, first) +
             add_pairwise<Count / 2>(term, first + Count / 2);
    }
  }

  /// A thread's own sum. Only if that isn't finite does it read the terms again, to scale them.
  GRADKERN_DEVICE Sum guarded(const Accumulator& accumulator, [[maybe_unused]] const In* source,
                              [[maybe_unused]] OwnTerms terms) const {
    if constexpr (second_pass) {
      return accumulator.total();
    } else {
      const R total = accumulator.total();
      if (std::is_same_v<In, float16> || is_finite(total)) return Sum::of(total);
      CompensatedSum<R> scaled;
      GRADKERN_UNROLL_BY(1)
      for (int load = 0; load < terms.length; load += shape.threads_along) {
        const In* from =
            source + this->reduced.LoopNest<1>::offsets((terms.begin + load) * terms_per_load)[0];
        GRADKERN_UNROLL_BY(1)
        for (int i = 0; i < terms_per_load; ++i) scaled.add(static_cast<R>(from[i]) * Sum::scale);
      }
      return {total, scaled.total()};
    }
  }

  GRADKERN_DEVICE void write(Sum total, std::int64_t output, std::int64_t chunk) const {
    if (output >= this->kept.count) return;
    if (this->partial_sums != nullptr) {
      this->partial_sums[chunk * this->kept.count + output] = total;
      return;
    }
    this->y[this->kept.offsets(output)[1]] = static_cast<T>(mean_of(total, this->reciprocal));
  }
};

}  // namespace gradkern::detail::device
