// The matrix product that every large-matrix kernel is built on.
//
// A block of A is packed into a panel that stays in the level-2 cache, and B is read in place. The
// inner kernel is real: a complex A is packed as the columns a and i a, which meet the real and
// imaginary parts of B in turn. Each entry's sum has one order, however the work is divided.

enum class Update { assign, subtract };

/// C = A B or C -= A B
template <class E>
struct Product {
  int rows;
  int columns;
  int depth;
  StridedMatrix<const E> a;
  Columns<const E> b;
  Columns<E> c;
  Update update = Update::assign;
  bool conjugate_a = false;
  bool conjugate_b = false;
  /// Only the upper triangle is wanted. Entries below it, near the diagonal, are left undefined.
  bool upper = false;
  /// If not null, a factor for each column of A.
  StridedVector<const LaneOf<E>> weights = {};
};

/// A tile of C is two packs high and this wide: its sums fill most of the registers.
inline constexpr int tile_columns = vector_registers == 32 ? 8 : 6;
/// In real numbers. A tile's columns of B then stay in the level-1 cache.
inline constexpr int panel_depth = 256;

template <class E>
inline constexpr int tile_rows = 2 * entries_per_pack<E>;

/// A shallow product is bound by the traffic in C, which flows best down long columns.
template <class E>
GRADKERN_LANE int panel_rows(int depth) {
  const int row_bytes = min(depth * parts_of<E>, panel_depth) * static_cast<int>(sizeof(E));
  return static_cast<int>(Team::panel_bytes) / (row_bytes * tile_rows<E>)*tile_rows<E>;
}

/// All in real numbers. Only `rows` x `columns` of the tile exist.
template <class R>
[[gnu::noinline]] void multiply_tile(int rows, int columns, int depth, const Pack<R>* a,
                                     Columns<const R> b, Columns<R> c, bool add) {
  constexpr int width = Pack<R>::width;
  const R* b_columns[tile_columns];
  Pack<R> upper[tile_columns];
  Pack<R> lower[tile_columns];
#pragma GCC unroll 8
  for (int j = 0; j < tile_columns; ++j) {
    b_columns[j] = b[min(j, columns - 1)];
    upper[j] = lower[j] = 0;
    __builtin_prefetch(c[min(j, columns - 1)] + rows - 1);
  }
#pragma GCC unroll 2
  for (std::int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 8
    for (int j = 0; j < tile_columns; ++j) {
      const Pack<R> factor(b_columns[j][k]);
      upper[j] = mul_add(a[2 * k], factor, upper[j]);
      lower[j] = mul_add(a[2 * k + 1], factor, lower[j]);
    }
  }
  Pack<R> spare[tile_columns][2];
  const bool whole = rows == 2 * width;
#pragma GCC unroll 8
  for (int j = 0; j < tile_columns; ++j) {
    if (whole && j < columns) {
      store(c[j], add ? upper[j] + load(c[j]) : upper[j]);
      store(c[j] + width, add ? lower[j] + load(c[j] + width) : lower[j]);
    } else {
      spare[j][0] = upper[j];
      spare[j][1] = lower[j];
    }
  }
  for (int j = 0; !whole && j < columns; ++j) {
    for (int row = 0; row < rows; row += width) {
      const int count = min(width, rows - row);
      const Pack<R> sum = spare[j][row / width];
      store_first(c[j] + row, count, add ? sum + load_first(c[j] + row, count) : sum);
    }
  }
}

/// Packs one tile's rows of A, from column `first`, as two packs for each real step of the depth.
template <class E>
void pack_tile(const Product<E>& product, int row, int rows, int first, int depth,
               Pack<LaneOf<E>>* tile) {
  using R = LaneOf<E>;
  constexpr int packs = 2 * parts_of<E>;
  if (rows < tile_rows<E>) clear_entries(tile, std::int64_t{packs} * depth);
  copy_block<E>(rows, depth, {reinterpret_cast<E*>(tile), 1, tile_rows<E> * parts_of<E>},
                block_at(product.a, row, first), product.conjugate_a,
                product.update == Update::subtract ? -1 : 1);
  for (int k = 0; product.weights.data != nullptr && k < depth; ++k) {
    tile[packs * k] *= product.weights[first + k];
    tile[packs * k + 1] *= product.weights[first + k];
  }
  if constexpr (is_complex<E>) {
    const Pack<R> sign(imaginary_sign<R>(product.conjugate_b));
    const Pack<R> signs = interleave<0, 2>(-sign, sign);
    for (int k = 0; k < depth; ++k) {
      tile[packs * k + 2] = swap_lanes<1>(tile[packs * k]) * signs;
      tile[packs * k + 3] = swap_lanes<1>(tile[packs * k + 1]) * signs;
    }
  }
}

/// The part of C in rows [top, bottom), at most `panel_rows`, and columns [left, right).
template <class E>
void multiply_block(const Product<E>& product, int top, int bottom, int left, int right,
                    Pack<LaneOf<E>>* panel) {
  constexpr int parts = parts_of<E>;
  for (int first = 0; first < product.depth; first += panel_depth / parts) {
    const int depth = min(panel_depth / parts, product.depth - first);
    const int tile_packs = 2 * parts * depth;
    Pack<LaneOf<E>>* tile = panel;
    for (int row = top; row < bottom; row += tile_rows<E>, tile += tile_packs) {
      pack_tile(product, row, min(tile_rows<E>, bottom - row), first, depth, tile);
    }
    for (int column = left; column < right; column += tile_columns) {
      const int columns = min(tile_columns, right - column);
      const int end = product.upper ? min(bottom, column + columns) : bottom;
      tile = panel;
      for (int row = top; row < end; row += tile_rows<E>, tile += tile_packs) {
        multiply_tile<LaneOf<E>>(min(tile_rows<E>, bottom - row) * parts, columns, depth * parts,
                                 tile,
                                 {as_parts(product.b[column] + first), product.b.stride * parts},
                                 {as_parts(product.c[column] + row), product.c.stride * parts},
                                 first > 0 || product.update == Update::subtract);
      }
    }
  }
}

/// A core does two multiply-adds of a pack in a cycle.
template <class E>
GRADKERN_LANE std::int64_t product_cycles(std::int64_t rows, std::int64_t columns,
                                          std::int64_t depth) {
  return rows * columns * depth * parts_of<E> * parts_of<E> / (2 * width_of<E>);
}

/// `depth` is at least 1.
template <class E>
[[gnu::noinline]] void multiply(const Team& team, const Product<E>& product) {
  // Narrower blocks would spend too much of their time packing.
  constexpr int fewest_columns = 96;
  constexpr int blocks_per_thread = 4;
  const int rows = min(product.rows, panel_rows<E>(product.depth));
  const std::int64_t down = ceil_div(product.rows, rows);
  const std::int64_t wanted = team.size() == 1 ? 1 : blocks_per_thread * team.size();
  const std::int64_t across =
      min(ceil_div(wanted, down), ceil_div(product.columns, fewest_columns));
  const auto columns = static_cast<int>(round_up(ceil_div(product.columns, across), tile_columns));
  // From the top right, where a triangle's blocks are largest.
  const auto multiply_one = [&](int block, const Team& alone) {
    const auto top = static_cast<int>(block / across * rows);
    const auto left = static_cast<int>((across - 1 - block % across) * columns);
    const int right = min(left + columns, product.columns);
    int bottom = min(top + rows, product.rows);
    if (product.upper) bottom = min(bottom, static_cast<int>(round_up(right, tile_rows<E>)));
    if (bottom <= top) return;
    multiply_block(product, top, bottom, product.upper ? max(left, top) : left, right,
                   alone.panel<Pack<LaneOf<E>>>());
  };
  team.for_each(static_cast<int>(down * across), product_cycles<E>(rows, columns, product.depth),
                multiply_one);
}
