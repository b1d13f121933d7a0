#include "support/inputs/layout.hpp"

#include <algorithm>
#include <utility>

namespace test {
namespace {

/// The axes, innermost first.
Dims axis_order(int rank, Layout layout, Random& random) {
  if (layout == Layout::random && !random.one_in(3)) return random.permutation(rank);
  Dims order;
  for (int i = 0; i < rank; ++i) order.push_back(layout == Layout::transposed ? i : rank - 1 - i);
  if (layout == Layout::swapped && rank >= 2) std::swap(order[0], order[1]);
  return order;
}

}  // namespace

const std::vector<Layouts>& layout_mixes() {
  using enum Layout;
  static const std::vector<Layouts> mixes = {{dense},
                                             {misaligned},
                                             {padded},
                                             {transposed},
                                             {swapped},
                                             {reversed},
                                             {spread},
                                             {dense, misaligned},
                                             {dense, reversed},
                                             {dense, transposed},
                                             {transposed, dense},
                                             {misaligned, padded, dense},
                                             {random}};
  return mixes;
}

Placement place(const Dims& shape, Layout layout, Random& random) {
  const auto has = [&](Layout trait, Index odds) {
    return layout == trait || (layout == Layout::random && random.one_in(odds));
  };
  const int rank = shape.size();
  Placement placement{shape};
  if (has(Layout::misaligned, 2)) placement.shift = layout == Layout::random ? random.below(17) : 1;

  // Gaps on many axes would multiply the memory, so only one has them.
  Index padded_level = -1;
  if (rank > 0 && has(Layout::padded, 2)) {
    padded_level = layout == Layout::random ? random.below(rank) : 0;
  }
  Index stride = has(Layout::spread, 5) ? 2 : 1;
  Index level = 0;
  for (const Index axis : axis_order(rank, layout, random)) {
    placement.strides[axis] = has(Layout::reversed, 5) ? -stride : stride;
    stride *= std::max<Index>(shape[axis], 1);
    if (level++ == padded_level) stride += layout == Layout::random ? random.between(1, 8) : 3;
  }
  return placement;
}

}  // namespace test
