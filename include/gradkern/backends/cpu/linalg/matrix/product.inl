// The matrix product that every large-matrix kernel is built on.
//
// A block of A stays in the cache, packed into a panel unless it is small, and B is read in place.
// The inner kernel is real: the two parts of a complex entry of B have sums of their own. Each
// entry's sum has one order, however the work is divided.

enum class Update { assign, subtract };

/// C = A B or C -= A B
template <class E>
struct Product {
  int rows;
  int columns;
  int depth;
  StridedMatrix<const E> a;
  /// Any strides serve, but a large B is read fastest down its columns.
  StridedMatrix<const E> b;
  Columns<E> c;
  Update update = Update::assign;
  bool conjugate_a = false;
  bool conjugate_b = false;
  /// Only the upper triangle is wanted. Entries below it, near the diagonal, are left undefined.
  bool upper = false;
  /// If not null, a factor for each column of A.
  StridedVector<const LaneOf<E>> weights = {};
  /// Multiplies the finished sums. It needs a depth of at most `panel_depth`.
  LaneOf<E> factor = 1;
};

// A tile of C is up to `tile_packs` high and `tile_reals` wide: its sums fill most of the
// registers. Without a fused multiply-add, the products need some too.
inline constexpr int tile_packs = has_fused_mul_add ? 3 : 2;
inline constexpr int tile_reals = vector_registers == 32 ? 8 : 4;
template <class E>
inline constexpr int tile_columns = tile_reals / parts_of<E>;

/// A tile's columns of B then stay in the level-1 cache.
inline constexpr int panel_depth = 256;

/// A block of A, as slivers that are one pack high. Where the rows are not a whole number of packs,
/// the last sliver overlaps the one before. Distances are in real numbers.
template <class R>
struct Slivers {
  const R* data;
  std::int64_t sliver_stride;
  std::int64_t column_stride;
  std::int64_t last_sliver;
};

/// Adds `count` of the `sums` times `sign`, or else writes them.
template <class R>
[[gnu::noinline]] void store_pack(R* to, int count, Pack<R> sums, R sign, bool add) {
  store_first(to, count, add ? mul_add(sums, Pack<R>(sign), load_first(to, count)) : sums);
}

/// Writes the `sums` of the tile at sliver `first` and `column` to C, or adds them to it.
template <int Packs, class E, class R>
GRADKERN_LANE void store_tile(const Product<E>& block, int first, int column,
                              Pack<R> (&sums)[tile_reals][Packs], bool add) {
  constexpr int width = Pack<R>::width;
  constexpr int parts = parts_of<E>;
  const int rows = min(block.rows * parts - first * width, Packs * width);
  const int columns = block.columns - column;
  const std::int64_t step = block.c.stride * parts;
  const Pack<R> sign(imaginary_sign<R>(block.update == Update::subtract));
  const Pack<R> sign_a(imaginary_sign<R>(block.conjugate_a));
  const Pack<R> sign_b(imaginary_sign<R>(block.conjugate_b));
  R* to = as_parts(block.c[column]) + first * width;
#pragma GCC unroll 8
  for (int j = 0; j < tile_columns<E>; ++j, to += step) {
    if (j >= columns) break;
    Pack<R> results[Packs];
#pragma GCC unroll 3
    for (int i = 0; i < Packs; ++i) {
      results[i] = sums[j * parts][i];
      if constexpr (is_complex<E>) {
        results[i] =
            mul_add(swap_lanes<1>(sums[2 * j + 1][i]), interleave<0, 2>(-sign_a * sign_b, sign_b),
                    results[i] * interleave<0, 2>(Pack<R>(1), sign_a));
      }
    }
    if constexpr (Packs == 1) {
      store_pack(to, rows, results[0], sign[0], add);
      continue;
    }
    if (add) {
#pragma GCC unroll 3
      for (int i = 0; i < Packs; ++i) {
        results[i] =
            mul_add(results[i], sign, load(to + (i + 1 < Packs ? i * width : rows - width)));
      }
    }
#pragma GCC unroll 3
    for (int i = 0; i < Packs; ++i)
      store(to + (i + 1 < Packs ? i * width : rows - width), results[i]);
  }
}

/// `Packs` slivers from `first`, of a few columns of C. `b` points to each part of those of B.
template <int Packs, class E, class R>
GRADKERN_LANE void multiply_tile(const Product<E>& block, const Slivers<R>& a, int first,
                                 const R* const (&b)[tile_reals], int column, bool add) {
  const R* from = a.data + first * a.sliver_stride;
  const std::int64_t middle = a.sliver_stride;
  const std::int64_t last = min((Packs - 1) * middle, a.last_sliver - first * middle);
  const std::int64_t b_step = block.b.row_stride * parts_of<E>;
  Pack<R> sums[tile_reals][Packs];
#pragma GCC unroll 24
  for (int i = 0; i < tile_reals * Packs; ++i)
    sums[i / Packs][i % Packs].raw = typename Pack<R>::Raw{};
  std::int64_t at = 0;
  for (int left = block.depth; left != 0; --left) {
    Pack<R> entries[Packs];
#pragma GCC unroll 3
    for (int i = 0; i < Packs; ++i) entries[i] = load(from + (i + 1 < Packs ? i * middle : last));
#pragma GCC unroll 8
    for (int j = 0; j < tile_reals; ++j) {
      const Pack<R> factor(b[j][at]);
#pragma GCC unroll 3
      for (int i = 0; i < Packs; ++i) sums[j][i] = mul_add(entries[i], factor, sums[j][i]);
    }
    from += a.column_stride;
    at += b_step;
  }
  if (block.factor != 1) {
#pragma GCC unroll 24
    for (int i = 0; i < tile_reals * Packs; ++i) sums[i / Packs][i % Packs] *= block.factor;
  }
  store_tile(block, first, column, sums, add);
}

/// A product whose A is `a`. In column 0, the diagonal of an `upper` one is in row `diagonal`.
template <class E, class R>
GRADKERN_LANE void multiply_slivers(const Product<E>& product, Slivers<R> a, int diagonal,
                                    bool add) {
  const Product<E> block = product;  // which the stores can't change
  for (int column = 0; column < block.columns; column += tile_columns<E>) {
    const R* b[tile_reals];
#pragma GCC unroll 8
    for (int j = 0; j < tile_reals; ++j) {
      b[j] =
          as_parts(&block.b(0, min(column + j / parts_of<E>, block.columns - 1))) + j % parts_of<E>;
    }
    const int rows =
        block.upper ? min(block.rows, diagonal + column + tile_columns<E>) : block.rows;
    const int packs = (rows + entries_per_pack<E> - 1) / entries_per_pack<E>;
    // Short tiles go first, so that a sliver which overlaps is in the same tile as the one before.
    int first = 0;
    if (tile_packs == 2 ? packs % 2 == 1 : packs == 1) {
      multiply_tile<1>(block, a, first++, b, column, add);
    }
    for (; first < packs && (tile_packs == 2 || (packs - first) % 3 != 0); first += 2) {
      multiply_tile<2>(block, a, first, b, column, add);
    }
    if constexpr (tile_packs == 3) {
      for (; first < packs; first += 3) multiply_tile<3>(block, a, first, b, column, add);
    }
  }
}

/// In bytes. An A whose columns spread further would crowd some of the cache's sets, and the TLB.
inline constexpr int max_unpacked_reach = 64 << 10;
/// Keeps a panel's slivers out of each other's cache sets.
inline constexpr int gap_between_slivers = 2;

/// The block's A times its weights: in `panel`, unless it is as well read where it is.
template <class E, class R>
GRADKERN_LANE Slivers<R> slivers_of(const Product<E>& block, Pack<R>* panel) {
  constexpr int side = entries_per_pack<E>;
  constexpr std::int64_t width = Pack<R>::width;
  const StridedMatrix<const E> a = block.a;
  const StridedVector<const R> weights = block.weights;
  const int depth = block.depth;
  const int last_row = max(block.rows - side, 0);
  const bool contiguous = a.row_stride == 1 && block.rows >= side;
  const std::int64_t reach = a.column_stride * depth * static_cast<int>(sizeof(E));
  if (contiguous && weights.data == nullptr && max(reach, -reach) <= max_unpacked_reach) {
    return {as_parts(a.data), width, a.column_stride * parts_of<E>, last_row * parts_of<E>};
  }
  const int slivers = (block.rows + side - 1) / side;
  const int stride = depth + gap_between_slivers;
  if (contiguous) {
    for (int k = 0; k < depth; ++k) {
      const E* const from = &a(0, k);
      const Pack<R> weight(weights.data == nullptr ? R{1} : weights[k]);
      for (int i = 0; i < slivers; ++i) {
        panel[i * stride + k] = load(as_parts(from + min(i * side, last_row))) * weight;
      }
    }
  } else {
    if (block.rows < side) clear_entries(panel, depth);
    for (int i = 0; i < slivers; ++i) {
      copy_block<E>(min(side, block.rows), depth,
                    {reinterpret_cast<E*>(panel + i * stride), 1, side},
                    block_at(a, min(i * side, last_row), 0));
      for (int k = 0; weights.data != nullptr && k < depth; ++k)
        panel[i * stride + k] *= weights[k];
    }
  }
  return {reinterpret_cast<R*>(panel), stride * width, width, (slivers - 1) * stride * width};
}

/// A product whose A fits in a panel. In column 0, the diagonal of an `upper` one is in row
/// `diagonal`. With `more`, C has the sums of an earlier part of the depth.
template <class E>
[[gnu::noinline]] void multiply_panel(const Product<E>& block, int diagonal, bool more,
                                      Pack<LaneOf<E>>* panel) {
  multiply_slivers(block, slivers_of(block, panel), diagonal,
                   more || block.update == Update::subtract);
}

/// The part of C in rows [top, bottom), which fit in a panel, and columns [left, right).
template <class E>
void multiply_block(const Product<E>& product, int top, int bottom, int left, int right,
                    Pack<LaneOf<E>>* panel) {
  Product<E> block = product;
  block.rows = bottom - top;
  block.columns = right - left;
  block.c = product.c.from(top, left);
  for (int first = 0; first < product.depth; first += panel_depth) {
    block.depth = min(panel_depth, product.depth - first);
    block.a = block_at(product.a, top, first);
    block.b = block_at(product.b, first, left);
    block.weights = product.weights.at(first * product.weights.stride);
    multiply_panel(block, left - top, first > 0, panel);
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
  using Lane = Pack<LaneOf<E>>;
  constexpr int side = entries_per_pack<E>;
  constexpr int panel_packs = Team::panel_bytes / vector_bytes;
  const int slivers = (product.rows + side - 1) / side;
  const int sliver_packs = min(product.depth, panel_depth) + gap_between_slivers;
  if (team.size() == 1 && product.depth <= panel_depth && slivers * sliver_packs <= panel_packs) {
    return multiply_panel(product, 0, false, team.panel<Lane>());
  }
  // Narrower blocks would spend too much of their time packing.
  constexpr int fewest_columns = 96;
  constexpr int blocks_per_thread = 4;
  const std::int64_t down = ceil_div(slivers, panel_packs / sliver_packs);
  const std::int64_t wanted = team.size() == 1 ? 1 : blocks_per_thread * team.size();
  const std::int64_t across =
      min(ceil_div(wanted, down), ceil_div(product.columns, fewest_columns));
  const auto columns = static_cast<int>(round_up(ceil_div(product.columns, across), tile_reals));
  // From the top right, where a triangle's blocks are largest.
  const auto multiply_one = [&](int block, const Team& alone) {
    const auto top = static_cast<int>(block / across * slivers / down * side);
    const auto left = static_cast<int>((across - 1 - block % across) * columns);
    const int right = min(left + columns, product.columns);
    int bottom = min(static_cast<int>((block / across + 1) * slivers / down * side), product.rows);
    if (product.upper) bottom = min(bottom, static_cast<int>(round_up(right, side)));
    if (bottom <= top || right <= left) return;
    multiply_block(product, top, bottom, product.upper ? max(left, top) : left, right,
                   alone.panel<Lane>());
  };
  team.for_each(static_cast<int>(down * across),
                product_cycles<E>(product.rows / down, columns, product.depth), multiply_one);
}

/// `matrix`, or a copy in `spare` if a product would be slow to read that as its B.
template <class E>
GRADKERN_LANE StridedMatrix<const E> as_right_factor(const Team& team, int n,
                                                     StridedMatrix<const E> matrix,
                                                     Columns<E> spare) {
  const std::int64_t reach = matrix.row_stride * n * static_cast<int>(sizeof(E));
  // A small matrix stays in the level-1 cache, and is read as fast along its rows.
  if (matrix.row_stride == 1 || max(reach, -reach) <= 32 << 10) return matrix;
  copy_matrix(team, n, spare, matrix);
  return spare;
}
