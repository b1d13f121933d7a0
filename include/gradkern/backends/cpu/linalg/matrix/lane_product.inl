// Arithmetic on square matrices, with one matrix in each lane.

/// What is known of x y^H, to halve its work.
enum class Structure {
  none,
  /// Of the result. Its lower triangle is computed and mirrored.
  hermitian,
  /// Of y. The entries just above its diagonal are read, and must be 0.
  lower_y
};

/// c = x y^H, where x and y have the same strides.
template <class P>
[[gnu::noinline]] void multiply_lanes(int n, PackMatrix<P> c, PackMatrix<P> x, PackMatrix<P> y,
                                      Structure structure) {
  const bool hermitian = structure == Structure::hermitian;
  // Eight sums keep the multiply-adds busy. A block that overhangs the edge repeats the last row.
  constexpr int rows = is_complex<P> ? 2 : 4;
  constexpr int columns = 2;
  for (int top = 0; top < n; top += rows) {
    for (int left = 0; left < (hermitian ? min(n, top + rows) : n); left += columns) {
      int row_of[rows];
      const int column_of[columns] = {left, min(left + 1, n - 1)};
      P sums[rows][columns];
#pragma GCC unroll 4
      for (int i = 0; i < rows; ++i) {
        row_of[i] = min(top + i, n - 1);
        sums[i][0] = sums[i][1] = zero_entry<P>();
      }
      const int depth = structure == Structure::lower_y ? column_of[1] + 1 : n;
      for (std::int64_t k = 0; k != depth * x.column_stride; k += x.column_stride) {
        const P factors[columns] = {conj(y.data[column_of[0] * x.row_stride + k]),
                                    conj(y.data[column_of[1] * x.row_stride + k])};
#pragma GCC unroll 4
        for (int i = 0; i < rows; ++i) {
          const P entry = x.data[row_of[i] * x.row_stride + k];
          sums[i][0] = mul_add(entry, factors[0], sums[i][0]);
          sums[i][1] = mul_add(entry, factors[1], sums[i][1]);
        }
      }
#pragma GCC unroll 4
      for (int i = 0; i < rows; ++i) {
        c(row_of[i], column_of[0]) = sums[i][0];
        c(row_of[i], column_of[1]) = sums[i][1];
      }
    }
  }
  for (int row = 0; hermitian && row < n; ++row) {
    for (int column = 0; column < row; ++column) c(column, row) = conj(c(row, column));
    const LaneOf<P> diagonal = real(c(row, row));
    c(row, row) = make_entry<P>(diagonal, imag_on_diagonal(diagonal));
  }
}

/// X = factor (X + X^H) / 2
template <class P>
void take_hermitian_part(int n, PackMatrix<P> x, Scalar<LaneOf<P>> factor) {
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j <= i; ++j) {
      const P entry = hermitian_part(x(i, j), x(j, i), factor);
      x(i, j) = entry;
      x(j, i) = conj(entry);
    }
  }
}

/// X = X^H, part by part: g++ would copy a whole complex entry through the stack.
template <class P>
GRADKERN_LANE void take_adjoint(int n, PackMatrix<P> x) {
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < (is_complex<P> ? i + 1 : i); ++j) {
      const LaneOf<P> re = real(x(i, j));
      const LaneOf<P> im = imag(x(i, j));
      x(i, j) = make_entry<P>(real(x(j, i)), -imag(x(j, i)));
      x(j, i) = make_entry<P>(re, -im);
    }
  }
}
