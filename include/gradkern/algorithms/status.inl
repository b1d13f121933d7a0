// The rule for a derivative's status. One step gives each column a fault, and a matrix's status
// comes from the worst of them. A column with a fault gets NaN on its diagonal, which the products
// spread to every result that depends on it.

/// In order of precedence. A fault is held as a real number, so that it fits in a lane.
namespace fault {
inline constexpr int none = 0;
/// The derivative doesn't exist.
inline constexpr int undefined = 1;
inline constexpr int bad_input = 2;
}  // namespace fault

template <class Problem, class R>
GRADKERN_LANE std::int32_t status_for(R worst_fault) {
  return status_of(worst_fault != R{fault::bad_input}, worst_fault != R{fault::none},
                   Derivative<Problem>::failure);
}

/// For a step that follows a product with V^H. X[j][j] then sums a product of every entry in
/// column j of both factors, and the headroom keeps that sum finite, so it stands for them all.
template <class Column>
GRADKERN_LANE auto has_finite_input(const Column& j) {
  return is_finite(j.diagonal()) && is_finite(j.w());
}

/// Gives column j its fault and, if it has none, the `diagonal`.
template <class Column, class E>
GRADKERN_LANE void judge_column(const Column& j, Mask<LaneOf<E>> finite, Mask<LaneOf<E>> undefined,
                                E diagonal) {
  using Lane = LaneOf<E>;
  const Lane if_finite = select(undefined, Lane(fault::undefined), Lane(fault::none));
  j.set_fault(select(finite, if_finite, Lane(fault::bad_input)));
  j.set_diagonal(select(finite && !undefined, diagonal, not_a_number<E>()));
}

/// A step for `each_entry` that takes only X[i][j] returns NaN where there is no derivative.
template <class E>
GRADKERN_LANE LaneOf<E> fault_of_entry(E entry) {
  return select(is_nan(real(entry)), LaneOf<E>(fault::undefined), LaneOf<E>(fault::none));
}
