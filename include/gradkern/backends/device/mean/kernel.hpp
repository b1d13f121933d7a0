#pragma once

// A work-group sums one piece of the terms for a tile of outputs.
//
// Which thread adds which term depends on shapes and strides alone, never on the address. A mean
// suffers at most 15 roundings in a row, each of half an epsilon: 3 within a vector, 6 between
// lanes, 1 for each of four compensated sums, and 2 to divide.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gradkern/backends/device/fast_nest.hpp"
#include "gradkern/backends/device/lane.hpp"
#include "gradkern/backends/device/mean/reciprocal.hpp"
#include "gradkern/backends/device/shuffle.hpp"
#include "gradkern/backends/device/vector.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

#define GRADKERN_LANE GRADKERN_DEVICE
#include "gradkern/math/mean.inl"
#undef GRADKERN_LANE

template <class R>
struct MeanAccumulator {
  CompensatedSum<R> plain;
  CompensatedSum<R> scaled;

  GRADKERN_DEVICE void add(GuardedSum<R> term) {
    plain.add(term.plain);
    scaled.add(term.scaled);
  }
  GRADKERN_DEVICE GuardedSum<R> total() const { return {plain.total(), scaled.total()}; }
};

/// What one thread loads at a time.
struct MeanLoads {
  /// Elements in each load.
  int width;
  /// Whether those belong to neighbouring outputs, not to one.
  bool across;
  /// Loads of different outputs.
  int outputs;
  /// Loads of further terms for each of those.
  int terms;
};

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
  static constexpr MeanLoads loads{Width, Across, Outputs, Terms};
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

    std::int64_t x_offsets[Outputs];
    std::int64_t y_offsets[Outputs];
    GRADKERN_UNROLL
    for (int i = 0; i < Outputs; ++i) {
      // Past the last output a thread repeats it, and so needs no tests in its loop.
      const auto at =
          this->kept.offsets(min(first + place(i), this->kept.count - outputs_per_load));
      x_offsets[i] = at[0];
      y_offsets[i] = at[1];
    }
    MeanAccumulator<R> accumulators[sums];
    if (lane < teams.lanes) add_piece(accumulators, x_offsets, piece, lane);

    const int shuffled = teams.lanes_adjacent ? min(teams.lanes, Thread::width) : 1;
    const int parts = teams.lanes_adjacent ? (teams.lanes - 1) / Thread::width + 1 : teams.lanes;
    const int part = teams.lanes_adjacent ? lane / Thread::width : lane;
    const bool direct = !Across && parts == 1;
    const int tile = teams.slots * sums;
    Sum* shared = static_cast<Sum*>(thread.local_memory());
    GRADKERN_UNROLL
    for (int i = 0; i < sums; ++i) {
      Sum total = accumulators[i].total();
      if (!Across && shuffled > 1)
        total = reduce_lanes(thread, total, shuffled, [](Sum a, Sum b) { return a + b; });
      if ((lane & (shuffled - 1)) != 0 || lane >= teams.lanes) continue;
      if (direct) {
        write(total, first + place(i), piece, [&] { return y_offsets[Across ? 0 : i]; });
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
      write(all.total(), first + own, piece, [&] { return this->kept.offsets(first + own)[1]; });
    }
  }

 private:
  using Load = Vector<In, Width>;

  GRADKERN_DEVICE void add_piece(MeanAccumulator<R>* accumulators, const std::int64_t* x_offsets,
                                 std::int64_t piece, int lane) const {
    const int lanes = teams.lanes;
    const std::int64_t begin = piece * this->piece_length;
    const int length = static_cast<int>(
        min<std::int64_t>(this->piece_length, this->reduced.count / terms_per_load - begin));
    const std::int64_t stride = this->reduced.loops[0].stride[0] * terms_per_load;
    GRADKERN_UNROLL_BY(1)
    for (int term = lane; term < length; term += Terms * lanes) {
      std::int64_t offsets[Terms];
      if (this->reduced.rank == 1) {
        offsets[0] = (begin + term) * stride;
        GRADKERN_UNROLL
        for (int j = 1; j < Terms; ++j) offsets[j] = offsets[j - 1] + lanes * stride;
      } else {
        GRADKERN_UNROLL
        for (int j = 0; j < Terms; ++j) {
          offsets[j] = this->reduced.offsets((begin + min(term + j * lanes, length - 1)) *
                                             terms_per_load)[0];
        }
      }
      Load values[Outputs][Terms] = {};
      const auto load_all = [&](auto load) {
        GRADKERN_UNROLL
        for (int j = 0; j < Terms; ++j) {
          if (term + j * lanes >= length) continue;
          GRADKERN_UNROLL
          for (int i = 0; i < Outputs; ++i)
            values[i][j] = load(this->x + x_offsets[i] + offsets[j]);
        }
      };
      if (Width > 1 && is_aligned(this->x, sizeof(Load))) {
        load_all([](const In* from) { return load_vector<In, Width>(from); });
      } else {
        load_all([](const In* from) { return load_singly(from); });
      }
      GRADKERN_UNROLL
      for (int i = 0; i < sums; ++i) add_loads(accumulators[i], values[Across ? 0 : i], i);
    }
  }

  GRADKERN_DEVICE static Load load_singly(const In* from) {
    Load load;
    GRADKERN_UNROLL
    for (int i = 0; i < Width; ++i) load[i] = from[i];
    return load;
  }

  /// Adds up to eight terms pairwise before each compensated addition, which costs more.
  GRADKERN_DEVICE static void add_loads(MeanAccumulator<R>& accumulator, const Load* values,
                                        int sum) {
    constexpr int count = Terms * terms_per_load;
    constexpr int most = std::is_same_v<In, Sum> ? 1 : count < 8 ? count : 8;
    const auto term = [&](int i) {
      const In value = values[i / terms_per_load][Across ? sum : i % terms_per_load];
      if constexpr (std::is_same_v<In, Sum>) {
        return value;
      } else {
        return Sum::of(static_cast<R>(value));
      }
    };
    GRADKERN_UNROLL
    for (int i = 0; i < count; i += most) accumulator.add(add_pairwise<most>(term, i));
  }

  template <int Count, class Term>
  GRADKERN_DEVICE static Sum add_pairwise(Term term, int first) {
    if constexpr (Count == 1) {
      return term(first);
    } else {
      return add_pairwise<Count / 2>(term, first) +
             add_pairwise<Count / 2>(term, first + Count / 2);
    }
  }

  template <class Offset>
  GRADKERN_DEVICE void write(Sum total, std::int64_t output, std::int64_t piece,
                             Offset y_offset) const {
    if (output >= this->kept.count) return;
    if (this->partial_sums != nullptr) {
      this->partial_sums[piece * this->kept.count + output] = total;
      return;
    }
    const bool overflowed = !is_finite(total.plain);
    R mean = this->reciprocal.times(overflowed ? total.scaled : total.plain);
    if (overflowed && is_finite(mean)) {
      // The terms were finite, so their mean is, whichever way it was rounded.
      mean = copysign(min(abs(mean) / Sum::scale, Limits<R>::largest), mean);
    }
    this->y[y_offset()] = static_cast<T>(mean);
  }
};

}  // namespace gradkern::detail::device
