// Reduces one Hermitian matrix per lane to real tridiagonal form.
// A matrix is column-major, a[column * n + row], and only its upper triangle counts.

template <class Lane>
struct Scaling {
  Lane unit;
  Mask<Lane> finite;
};

/// Divides the upper triangle by a power of two, and clears it where an entry is not finite.
template <class E>
GRADKERN_LANE Scaling<LaneOf<E>> scale_matrix(int n, E* a) {
  using Lane = LaneOf<E>;
  Lane largest(0);
  Mask<Lane> finite(true);
  for (int column = 0; column < n; ++column) {
    a[column * n + column] = make_entry<E>(real(a[column * n + column]));
    for (int row = 0; row <= column; ++row) {
      largest = max(largest, largest_part(a[column * n + row]));
      finite = finite && is_finite(a[column * n + row]);
    }
  }
  const Lane unit = scaling_unit(select(finite, largest, Lane(1)));
  const Lane inverse = Lane(1) / unit;
  for (int column = 0; column < n; ++column) {
    for (int row = 0; row <= column; ++row) {
      a[column * n + row] = select(finite, a[column * n + row] * inverse, make_entry<E>(Lane(0)));
    }
  }
  return {unit, finite};
}

/// Replaces the `size` entries of `u` with the vector that reflects them onto the last one.
template <class E>
GRADKERN_LANE Reflector<E> reflect_onto_last(int size, E* u) {
  LaneOf<E> tail_squared(0);
  for (int row = 0; row < size - 1; ++row) {
    tail_squared = add_squared_magnitude(tail_squared, u[row]);
  }
  const Reflector<E> reflector = make_reflector(u[size - 1], tail_squared);
  for (int row = 0; row < size - 1; ++row) u[row] = u[row] * reflector.tail_scale;
  u[size - 1] = make_entry<E>(LaneOf<E>(1));
  return reflector;
}

/// The share of `Count` columns, from `first`, in p = A u. Those before them have had their turn.
template <int Count, class E>
GRADKERN_LANE void multiply_columns(int n, const E* a, int first, const E* u, E* p) {
  const E* columns = a + first * n;
  E weights[Count];
  E sums[Count];
#pragma GCC unroll 4
  for (int k = 0; k < Count; ++k) {
    weights[k] = u[first + k];
    sums[k] = weights[k] * real(columns[k * n + first + k]);
#pragma GCC unroll 4
    for (int above = 0; above < k; ++above) {
      const E entry = columns[k * n + first + above];
      sums[k] = mul_add(conj(entry), weights[above], sums[k]);
      sums[above] = mul_add(entry, weights[k], sums[above]);
    }
  }
  for (int row = 0; row < first; ++row) {
    E sum = p[row];
#pragma GCC unroll 4
    for (int k = 0; k < Count; ++k) {
      sums[k] = mul_add(conj(columns[k * n + row]), u[row], sums[k]);
      sum = mul_add(columns[k * n + row], weights[k], sum);
    }
    p[row] = sum;
  }
#pragma GCC unroll 4
  for (int k = 0; k < Count; ++k) p[first + k] = sums[k];
}

/// Columns that are worked on together, so that their sums hide each other's latency.
template <class E>
inline constexpr int columns_at_once = is_complex<E> ? 2 : 4;

/// A = H^H A H on the leading `size` rows and columns, where H = I - tau u u^H.
template <class E>
GRADKERN_LANE void reflect_both_sides(int n, E* a, int size, const E* u, E tau, E* q) {
  constexpr int together = columns_at_once<E>;
  for (int column = 0; column < size % together; ++column) multiply_columns<1>(n, a, column, u, q);
  for (int column = size % together; column < size; column += together) {
    multiply_columns<together>(n, a, column, u, q);
  }
  E p_dot_u = make_entry<E>(LaneOf<E>(0));
  for (int row = 0; row < size; ++row) {
    q[row] = tau * q[row];
    p_dot_u = mul_add(conj(q[row]), u[row], p_dot_u);
  }
  const LaneOf<E> correction = reflection_correction(tau, p_dot_u);
  for (int column = 0; column < size; ++column) {
    q[column] = mul_add(u[column], correction, q[column]);
    const E u_weight = -conj(q[column]);
    const E q_weight = -conj(u[column]);
    for (int row = 0; row <= column; ++row) {
      a[column * n + row] =
          mul_add(u[row], u_weight, mul_add(q[row], q_weight, a[column * n + row]));
    }
  }
}

/// Leaves each reflector's u above the diagonal of `a`, and its tau on it. `off_diagonal[i]` joins
/// rows i and i + 1, and its last entry is 0. `scratch` holds n entries.
template <class E>
GRADKERN_LANE void tridiagonalize(int n, E* a, LaneOf<E>* diagonal, LaneOf<E>* off_diagonal,
                                  E* scratch) {
  using Lane = LaneOf<E>;
  off_diagonal[n - 1] = Lane(0);
  for (int column = n - 1; column > 0; --column) {
    E* u = a + column * n;
    diagonal[column] = real(u[column]);
    if (!is_complex<E> && column == 1) {  // one real entry needs no reflection
      off_diagonal[0] = real(u[0]);
      u[1] = make_entry<E>(Lane(0));
    } else {
      const Reflector<E> reflector = reflect_onto_last(column, u);
      off_diagonal[column - 1] = reflector.beta;
      u[column] = reflector.tau;
      reflect_both_sides(n, a, column, u, reflector.tau, scratch);
    }
  }
  diagonal[0] = real(a[0]);
}

/// x = H x for `Count` columns of `size` rows, whose last row stands for 0 on entry.
template <int Count, class E>
GRADKERN_LANE void reflect_columns(int n, E* columns, int size, const E* u, E tau) {
  E weights[Count];
#pragma GCC unroll 4
  for (int k = 0; k < Count; ++k) weights[k] = make_entry<E>(LaneOf<E>(0));
  for (int row = 0; row < size - 1; ++row) {
#pragma GCC unroll 4
    for (int k = 0; k < Count; ++k) {
      weights[k] = mul_add(conj(u[row]), columns[k * n + row], weights[k]);
    }
  }
#pragma GCC unroll 4
  for (int k = 0; k < Count; ++k) columns[k * n + size - 1] = weights[k] = -tau * weights[k];
  for (int row = 0; row < size - 1; ++row) {
    const E along = u[row];
#pragma GCC unroll 4
    for (int k = 0; k < Count; ++k) {
      columns[k * n + row] = mul_add(along, weights[k], columns[k * n + row]);
    }
  }
}

/// Replaces what `tridiagonalize` left in `a` with the product of its reflectors, which grows
/// from the top left corner into the space of those that it has used.
template <class E>
GRADKERN_LANE void multiply_reflectors(int n, E* a) {
  constexpr int together = columns_at_once<E>;
  const E zero = make_entry<E>(LaneOf<E>(0));
  const E one = make_entry<E>(LaneOf<E>(1));
  for (int size = 1; size < n; ++size) {
    const E* u = a + size * n;
    const E tau = u[size];
    const int last = size - 1;
    for (int column = 0; column < last % together; ++column) {
      reflect_columns<1>(n, a + column * n, size, u, tau);
    }
    for (int column = last % together; column < last; column += together) {
      reflect_columns<together>(n, a + column * n, size, u, tau);
    }
    for (int row = 0; row < last; ++row) a[last * n + row] = -tau * u[row];
    a[last * n + last] = one - tau;
  }
  for (int i = 0; i < n - 1; ++i) a[i * n + n - 1] = a[(n - 1) * n + i] = zero;
  a[n * n - 1] = one;
}
