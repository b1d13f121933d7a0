// Each derivative of eigh and of matrix functions is written once, as calls on a `work` object that
// a back end supplies. Like math/, these files are included inside each lane vocabulary's
// namespace.
//
// `work` holds the eigenvectors V of `problem.v`, and one more matrix X. A is a matrix operand.
//
//   work.load(A, factor)              X = factor A
//   work.adjoint_v_times()            X = V^H X
//   work.v_times()                    X = V X
//   work.store(A, factor)             A = factor X
//   work.to_eigenbasis(A, factor)     X = factor V^H (A + A^H) V / 2. Until `each_entry`, only its
//                                     upper triangle may be there.
//   work.from_eigenbasis(A, factor)   A = factor V X V^H, for a Hermitian X. It is the last call.
//   work.each_column(step)            step(problem, j), for each column j
//   work.each_entry(step)             X[i][j] = step(problem, i, j, X[i][j]); see EntryStep
//
// Two shortcuts save eigvalsh's derivatives most of their work:
//
//   work.triangle_times_v(A, factor)  X = factor L V, for some L with L + L^H = (A + A^H) / 2
//   work.weigh_eigenvectors(A, d)     A = V diag(d) V^H. It is the only call, and needs no X.
//
// A step is a struct, because a device may get it as a kernel's argument. Its numbers are lanes:
// either one matrix's, or those of several matrices side by side. A column j offers:
//
//   j.matrices                        how many lanes, from the first, hold different matrices
//   j.w(), j.diagonal()               w[j] of `problem.w`, and X[j][j]
//   j.may_repeat()                    false if the work has found that w `ascends`
//   j.read(d), j.write(d, value)      d[j], of a vector operand. Every column must make the call.
//   j.largest_in(A)                   the largest real or imaginary part in column j of A
//   j.note(k), j.set_note(k, value)   numbers that are kept for later steps
//   j.sum(add), j.maximum(read)       over its Rows, with `add(total, row)` or `read(row)`
//   j.pivot()                         the Row of its eigenvector's pivot
//   j.change(entry)                   X[i][j] = entry(row), for each Row
//   j.set_diagonal(value), j.set_fault(fault), j.worst_fault()   see status.inl
//   j.needs(mask)                     the only condition on the numbers that a step may branch on:
//                                     true if `mask` holds, here or in a column that keeps in step

/// A derivative specialises this for its problem, deriving from DerivativeDefaults. It adds:
///
///     static constexpr double products;   // of n x n matrices, for the estimate of its cost
///     static void run(work, problem);
template <class Problem>
struct Derivative {};

struct DerivativeDefaults {
  static constexpr bool needs_x = true;
  /// The status of a matrix that has finite inputs but no derivative.
  static constexpr std::int32_t failure = status::ok;
};

template <class Problem>
concept IsDerivative = std::is_base_of_v<DerivativeDefaults, Derivative<Problem>>;

/// Only such a problem has `w`, notes and faults.
template <class Problem>
concept HasStatus = requires { &Problem::status; };

inline constexpr int notes_per_column = 2;

/// What an entry's step knows of its row, or of its column.
template <class Lane>
struct Eigenpair {
  Lane w;
  Lane notes[notes_per_column];
};

/// Row i of a column j.
template <class E>
struct Row {
  LaneOf<E> index;
  /// w[i]
  LaneOf<E> w;
  /// V[i][j] and X[i][j]
  E v;
  E x;
};

/// The defaults of a step for `each_entry`. A back end may compute one triangle and mirror it.
struct EntryStep {
  /// Whether the step also takes X[j][i]. If not, X must be Hermitian.
  static constexpr bool reads_transpose = false;
  /// Whether the result is skew-Hermitian. If not, it is Hermitian.
  static constexpr bool skew = false;
  static constexpr bool keeps_diagonal = false;
};
