#pragma once

#include <vector>

#include "support/inputs/array.hpp"
#include "support/inputs/random.hpp"

namespace test {

/// How an argument lies in device memory.
enum class Layout {
  dense,
  /// Dense, at an address that has only the element's own alignment.
  misaligned,
  /// A gap after each row.
  padded,
  /// Column-major: the first axis is contiguous.
  transposed,
  /// The last two axes change places.
  swapped,
  /// Every stride is negative.
  reversed,
  /// Every other element.
  spread,
  /// Any order of axes, with any of the above.
  random
};

/// One for each argument in turn, inputs first; the list repeats if it runs out.
using Layouts = std::vector<Layout>;

/// Each layout for all arguments, then dense arguments beside each kind of strided one.
const std::vector<Layouts>& layout_mixes();

struct Placement {
  Dims strides;
  /// From a 256-byte boundary to the lowest element, in units of the element's alignment.
  Index shift = 0;
};

Placement place(const Dims& shape, Layout layout, Random& random);

}  // namespace test
