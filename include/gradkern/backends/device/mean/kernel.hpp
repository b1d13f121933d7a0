#pragma once

// A work-group sums one piece of the terms for a tile of outputs.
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

/// How a work-group's threads are arranged.
struct MeanTeams {
  /// Threads that share each output.
  int lanes;
  /// Teams side by side.
  int slots;
  /// Whether a team's threads are neighbours, in which case their number is a power of two.
  bool lanes_adjacent;
};

/// `In` is the element format, or the GuardedSum of an earlier pass.
template <class T, class In>
struct MeanPass {
  const In* x;
  T* y;
  FastNest<2> kept;
  FastNest<1> reduced;
  Reciprocal<Real<T>> reciprocal;
  MeanTeams teams = {};
  /// Of the reduced loops, counted in loads.
  int piece_length = 0;
  std::int64_t tiles = 0;
  /// [piece][output], if there are several pieces.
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

  using MeanPass<T, In>::teams;
  /// Divides a thread's index by the extent that varies fastest.
  Divisor by_fastest;

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    const auto [slow, fast] = by_fastest.divide(static_cast<std::uint32_t>(thread.index()));
    const int lane = static_cast<int>(teams.lanes_adjacent ? fast : slow);
    const int slot = static_cast<int>(teams.lanes_adjacent ? slow : fast);
    const std::int64_t piece = this->partial_sums == nullptr ? 0 : group / this->tiles;
    const std::int64_t first = (group - piece * this->tiles) * teams.slots * sums;
    // A thread's place in its tile, for each of its sums.
    const auto place = [&](int sum) {
      return Across ? slot * Width + sum : sum * teams.slots + slot;
    };

    const In* sources[Outputs];
    GRADKERN_UNROLL
    for (int i = 0; i < Outputs; ++i) {
      // Past the last output a thread repeats it, and so needs no tests in its loop.
      const std::int64_t output = min(first + place(i), this->kept.count - outputs_per_load);
      sources[i] = this->x + this->kept.offsets(output)[0];
    }
    const OwnTerms terms = terms_of(piece, lane);
    Accumulator accumulators[sums];
    add_terms(accumulators, sources, terms);

    const int shuffled = teams.lanes_adjacent ? min(teams.lanes, Thread::width) : 1;
    const int parts = teams.lanes_adjacent ? (teams.lanes - 1) / Thread::width + 1 : teams.lanes;
    const int part = teams.lanes_adjacent ? lane / Thread::width : lane;
    const bool direct = !Across && parts == 1;
    const int tile = teams.slots * sums;
    Sum* shared = static_cast<Sum*>(thread.local_memory());
    GRADKERN_UNROLL
    for (int i = 0; i < sums; ++i) {
      Sum total =
          guarded(accumulators[i], Across ? sources[0] + i : sources[Across ? 0 : i], terms);
      if (!Across && shuffled > 1)
        total = reduce_lanes(thread, total, shuffled, [](Sum a, Sum b) { return a + b; });
      if ((lane & (shuffled - 1)) != 0 || lane >= teams.lanes) continue;
      if (direct) {
        write(total, first + place(i), piece);
      } else {
        shared[part * tile + place(i)] = total;
      }
    }
    if (direct) return;

    thread.barrier();
    GRADKERN_UNROLL_BY(1)
    for (int own = thread.index(); own < tile; own += max_threads) {
      MeanAccumulator<R> all;
      GRADKERN_UNROLL_BY(2)
      for (int i = 0; i < parts; ++i) all.add(shared[i * tile + own]);
      write(all.total(), first + own, piece);
    }
  }

 private:
  using Load = Vector<In, Width>;

  static constexpr bool second_pass = std::is_same_v<In, Sum>;
  using Accumulator = std::conditional_t<second_pass, MeanAccumulator<R>, CompensatedSum<R>>;

  /// A thread loads every `teams.lanes`th of the `length` loads from `begin` on.
  struct OwnTerms {
    std::int64_t begin;
    int length;
  };

  GRADKERN_DEVICE OwnTerms terms_of(std::int64_t piece, int lane) const {
    const std::int64_t begin = piece * this->piece_length;
    const auto length = static_cast<int>(
        min<std::int64_t>(this->piece_length, this->reduced.count / terms_per_load - begin));
    return {begin + lane, lane < teams.lanes ? length - lane : 0};
  }

  GRADKERN_DEVICE std::int64_t offset_of(OwnTerms terms, int load) const {
    return this->reduced.offsets((terms.begin + load) * terms_per_load)[0];
  }

  GRADKERN_DEVICE void add_terms(Accumulator* accumulators, const In* const* sources,
                                 OwnTerms terms) const {
    const int lanes = teams.lanes;
    const std::int64_t step = this->reduced.loops[0].stride[0] * terms_per_load * lanes;
    std::int64_t next = this->reduced.loops[0].stride[0] * terms_per_load * terms.begin;
    GRADKERN_UNROLL_BY(1)
    for (int load = 0; load < terms.length; load += Terms * lanes) {
      std::int64_t offsets[Terms];
      GRADKERN_UNROLL
      for (int j = 0; j < Terms; ++j, next += step) offsets[j] = next;
      if (this->reduced.rank > 1) {
        GRADKERN_UNROLL
        for (int j = 0; j < Terms; ++j)
          offsets[j] = offset_of(terms, min(load + j * lanes, terms.length - 1));
      }
      Load values[Outputs][Terms] = {};
      const auto load_all = [&](auto fetch) {
        GRADKERN_UNROLL
        for (int j = 0; j < Terms; ++j) {
          if (j > 0 && load + j * lanes >= terms.length) continue;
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
      for (int load = 0; load < terms.length; load += teams.lanes) {
        const In* from =
            source + this->reduced.LoopNest<1>::offsets((terms.begin + load) * terms_per_load)[0];
        GRADKERN_UNROLL_BY(1)
        for (int i = 0; i < terms_per_load; ++i) scaled.add(static_cast<R>(from[i]) * Sum::scale);
      }
      return {total, scaled.total()};
    }
  }

  GRADKERN_DEVICE void write(Sum total, std::int64_t output, std::int64_t piece) const {
    if (output >= this->kept.count) return;
    if (this->partial_sums != nullptr) {
      this->partial_sums[piece * this->kept.count + output] = total;
      return;
    }
    this->y[this->kept.offsets(output)[1]] = static_cast<T>(mean_of(total, this->reciprocal));
  }
};

}  // namespace gradkern::detail::device
