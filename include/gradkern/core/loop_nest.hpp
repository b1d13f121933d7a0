#pragma once

#include <cstdint>

#include "gradkern/core/dims.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::inline GRADKERN_FLAGS {

/// One number for each of a problem's tensors, in elements.
template <int Operands>
struct Offsets {
  std::int64_t values[Operands];

  GRADKERN_HOST_DEVICE std::int64_t& operator[](int operand) { return values[operand]; }
  GRADKERN_HOST_DEVICE std::int64_t operator[](int operand) const { return values[operand]; }
};

template <int Operands>
struct Loop {
  std::int64_t extent;
  Offsets<Operands> stride;
};

/// Nested loops that step through several tensors together, innermost first. There is always at
/// least one loop, so a single element is a loop of extent 1.
template <int Operands>
struct LoopNest {
  int rank = 1;
  /// The product of the extents.
  std::int64_t count = 1;
  Loop<Operands> loops[max_rank];

  // Only the loops in use are set: a small call can't afford to clear them all.
  GRADKERN_HOST_DEVICE LoopNest() { loops[0] = {1, {}}; }

  /// Adds a loop around the others, merged with the outermost where it continues it.
  void wrap(const Loop<Operands>& loop) {
    if (loop.extent == 1 || count == 0) return;
    if (count == 1 || loop.extent == 0) {
      rank = 1;
      loops[0] = loop;
    } else if (continues(loops[rank - 1], loop)) {
      loops[rank - 1].extent *= loop.extent;
    } else {
      loops[rank++] = loop;
    }
    count *= loop.extent;
  }

  /// Reorders the loops so that `operand`'s smallest stride is innermost, and merges again.
  void sort_by_stride(int operand) {
    for (int level = 1; level < rank; ++level) {
      if (distance(loops[level], operand) < distance(loops[level - 1], operand))
        return reorder(operand);
    }
  }

  /// The loops around the innermost one.
  LoopNest outer() const {
    LoopNest rest;
    for (int level = 1; level < rank; ++level) rest.wrap(loops[level]);
    return rest;
  }

  /// Where each tensor is at iteration `index`, in [0, count).
  GRADKERN_HOST_DEVICE Offsets<Operands> offsets(std::int64_t index) const {
    Offsets<Operands> result{};
    GRADKERN_UNROLL_BY(1)
    for (int level = 0; level + 1 < rank; ++level) {
      const std::int64_t rest = index / loops[level].extent;
      advance(result, level, index - rest * loops[level].extent);
      index = rest;
    }
    advance(result, rank - 1, index);
    return result;
  }

  /// The same for the tensors at these places, which need not be constants.
  template <class... Place>
  GRADKERN_HOST_DEVICE Offsets<sizeof...(Place)> offsets_of(std::int64_t index,
                                                            Place... places) const {
    Offsets<sizeof...(Place)> result{};
    const auto add = [&](int level, std::int64_t steps) {
      int next = 0;
      ((result[next++] += steps * loops[level].stride[places]), ...);
    };
    GRADKERN_UNROLL_BY(1)
    for (int level = 0; level + 1 < rank; ++level) {
      const std::int64_t rest = index / loops[level].extent;
      add(level, index - rest * loops[level].extent);
      index = rest;
    }
    add(rank - 1, index);
    return result;
  }

 protected:
  GRADKERN_HOST_DEVICE void advance(Offsets<Operands>& at, int level, std::int64_t steps) const {
    GRADKERN_UNROLL
    for (int operand = 0; operand < Operands; ++operand) {
      at[operand] += steps * loops[level].stride[operand];
    }
  }

 private:
  // Out of line, because most nests are in order already.
  [[gnu::noinline]] void reorder(int operand) {
    for (int sorted = 1; sorted < rank; ++sorted) {
      const Loop<Operands> loop = loops[sorted];
      int place = sorted;
      for (; place > 0 && distance(loop, operand) < distance(loops[place - 1], operand); --place) {
        loops[place] = loops[place - 1];
      }
      loops[place] = loop;
    }
    LoopNest merged;
    for (int level = 0; level < rank; ++level) merged.wrap(loops[level]);
    *this = merged;
  }

  static bool continues(const Loop<Operands>& inner, const Loop<Operands>& outer) {
    for (int operand = 0; operand < Operands; ++operand) {
      // Unsigned, because nothing bounds the strides of an empty tensor.
      if (static_cast<std::uint64_t>(outer.stride[operand]) !=
          static_cast<std::uint64_t>(inner.stride[operand]) *
              static_cast<std::uint64_t>(inner.extent)) {
        return false;
      }
    }
    return true;
  }

  /// A broadcast loop sorts outermost: it moves through no memory, so it is no use as a vector.
  static std::uint64_t distance(const Loop<Operands>& loop, int operand) {
    const auto stride = static_cast<std::uint64_t>(loop.stride[operand]);
    return (loop.stride[operand] < 0 ? 0 - stride : stride) - 1;
  }
};

GRADKERN_HOST_DEVICE constexpr std::int64_t ceil_div(std::int64_t count, std::int64_t step) {
  return (count + step - 1) / step;
}

GRADKERN_HOST_DEVICE constexpr std::int64_t round_up(std::int64_t count, std::int64_t step) {
  return ceil_div(count, step) * step;
}

}  // namespace gradkern::detail::inline GRADKERN_FLAGS
