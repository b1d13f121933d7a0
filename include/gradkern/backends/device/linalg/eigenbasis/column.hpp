#pragma once

// The column that a step of algorithms/derivative.inl sees, wherever its matrices are held.

#include <cstdint>

#include "gradkern/backends/device/linalg/eigenbasis/algorithms.hpp"
#include "gradkern/backends/device/linalg/matrix/matrix_access.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// What the steps keep for each column of one matrix.
template <class R>
struct ColumnNumbers {
  /// The notes, and then the faults.
  static constexpr int vectors = notes_per_column + 1;
  StridedVector<const R> w;
  R* data;
  int pitch;

  GRADKERN_DEVICE R& note(int k, int j) const { return data[k * pitch + j]; }
  GRADKERN_DEVICE R& fault(int j) const { return note(notes_per_column, j); }
  GRADKERN_DEVICE Eigenpair<R> eigenpair(int j) const { return {w[j], {note(0, j), note(1, j)}}; }

  template <class Team>
  GRADKERN_DEVICE R worst_fault(const Team& team, int n) const {
    return team.maximum(n, [&](int j) { return fault(j); });
  }
};

/// Column j of one member of the batch, shared by a team. `v(i)` and `x(i)` read row i, and
/// `x(i, entry)` writes it. A barrier keeps each write apart from the other threads' reads.
template <class Team, class Problem, class V, class X>
struct TeamColumn {
  using E = Entry<typename Problem::Element>;
  using R = LaneOf<E>;
  static constexpr int matrices = 1;
  const Team& team;
  const Problem& problem;
  std::int64_t member;
  int j;
  V v;
  X x;
  ColumnNumbers<R> numbers;

  GRADKERN_DEVICE R w() const { return HasStatus<Problem> ? numbers.w[j] : 0; }
  GRADKERN_DEVICE bool may_repeat() const { return true; }
  GRADKERN_DEVICE E diagonal() const { return x(j); }
  GRADKERN_DEVICE void set_diagonal(E value) const {
    team.barrier();
    if (team.leads) x(j, value);
  }
  GRADKERN_DEVICE R note(int k) const { return numbers.note(k, j); }
  GRADKERN_DEVICE void set_note(int k, R value) const {
    if (team.leads) numbers.note(k, j) = value;
  }
  GRADKERN_DEVICE R worst_fault() const { return numbers.worst_fault(team, n()); }
  GRADKERN_DEVICE void set_fault(R own) const {
    if (team.leads) numbers.fault(j) = own;
  }
  GRADKERN_DEVICE bool needs(bool condition) const { return team.any_in_step(condition); }

  GRADKERN_DEVICE R read(const VectorOperand<const R>& d) const {
    return problem.member(d, member)[j];
  }
  GRADKERN_DEVICE void write(const VectorOperand<R>& d, R value) const {
    if (team.leads) problem.member(d, member)[j] = value;
  }
  template <class T>
  GRADKERN_DEVICE R largest_in(const MatrixOperand<T>& a) const {
    const StridedMatrix<T> matrix = problem.member(a, member);
    return team.maximum(n(), [&](int i) { return largest_part(load_entry(matrix(i, j))); });
  }

  template <class Add>
  GRADKERN_DEVICE R sum(Add add) const {
    return team.sum(n(), [&](int i) { return add(R{0}, row(i)); });
  }
  template <class Measure>
  GRADKERN_DEVICE R maximum(Measure measure) const {
    return team.maximum(n(), [&](int i) { return measure(row(i)); });
  }
  GRADKERN_DEVICE Row<E> pivot() const { return row(find_pivot(team, n(), v)); }

  template <class Compute>
  GRADKERN_DEVICE void change(Compute entry) const {
    team.barrier();
    team.for_each(n(), [&](int i) { x(i, entry(row(i))); });
    team.barrier();
  }

  GRADKERN_DEVICE int n() const { return static_cast<int>(problem.n); }
  GRADKERN_DEVICE Row<E> row(int i) const {
    return {static_cast<R>(i), HasStatus<Problem> ? numbers.w[i] : 0, v(i), x(i)};
  }
};

/// A step for `each_entry` that needs only X[i][j], as one for `each_column`.
template <class Step>
struct EntriesOfColumn {
  Step step;

  template <class Problem, class Column>
  GRADKERN_DEVICE void operator()(const Problem& problem, const Column& column) const {
    const int j = column.j;
    const auto own = column.numbers.eigenpair(j);
    const int undefined = column.team.sum(column.n(), [&](int i) {
      if (Step::keeps_diagonal && i == j) return 0;
      const auto entry = step(problem, column.numbers.eigenpair(i), own, column.x(i));
      column.x(i, entry);
      return fault_of_entry(entry) == fault::none ? 0 : 1;
    });
    if (column.team.leads && undefined > 0 && column.numbers.fault(j) == fault::none) {
      column.numbers.fault(j) = fault::undefined;
    }
  }
};

/// X[i][j] after a step for `each_entry` that also takes X[j][i].
template <class Step, class Problem, class R, class E>
GRADKERN_DEVICE E stepped_entry(const Step& step, const Problem& problem,
                                const ColumnNumbers<R>& numbers, int i, int j, E x_ij, E x_ji) {
  const E entry = step(problem, numbers.eigenpair(i), numbers.eigenpair(j), x_ij, x_ji);
  return select(Step::keeps_diagonal && i == j, x_ij, entry);
}

template <class Team, class Problem, class R>
GRADKERN_DEVICE void report_status(const Team& team, const Problem& problem, std::int64_t member,
                                   const ColumnNumbers<R>& numbers) {
  const R worst = numbers.worst_fault(team, static_cast<int>(problem.n));
  if (team.leads) problem.member(problem.status, member).set(status_for<Problem>(worst));
}

}  // namespace gradkern::detail::device
