#pragma once

// eigh and eigvalsh in one launch: each work-group reads its matrices once, solves them, and
// writes the results once.

#include <bit>
#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/linalg/eigh/bisection.hpp"
#include "gradkern/backends/device/linalg/eigh/plan.hpp"
#include "gradkern/backends/device/linalg/eigh/ql.hpp"
#include "gradkern/backends/device/linalg/eigh/tridiagonalize.hpp"
#include "gradkern/backends/device/runtime/divisor.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/eigh.hpp"

namespace gradkern::detail::device {

template <class T, bool Vectors>
struct EighKernel {
  static constexpr int max_threads = 512;
  using E = Entry<T>;
  using R = Real<T>;
  using Matrix = StoredMatrix<E>;
  using Problem = EighProblem<T, Vectors>;

  Problem problem;
  Triangle<T> a;
  bool v_is_row_major;
  EighLayout<E> layout;
  Divisor by_n;
  int matrices_log2;
  /// Threads for each matrix.
  int lanes;
  /// The threads before this one only compute sweeps.
  int first_team_thread;
  bool bisect;

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    std::byte* base = static_cast<std::byte*>(thread.local_memory());
    const int slot = thread.index() & (layout.matrices - 1);
    const int lane = (thread.index() - first_team_thread) >> matrices_log2;
    const bool in_team = thread.index() >= first_team_thread && lane < lanes;
    const TeamMember member{in_team ? lane : TeamMember::idle, lanes};
    const bool sweeps = thread.index() < layout.matrices;
    const std::int64_t first = group * layout.matrices;
    const Matrix matrix(layout, base, slot);

    for_each_line(thread, base, first, [&](auto... line) { read_column(line...); });
    normalize(thread, matrix, member, first + slot < problem.batch.count);
    tridiagonalize(thread, matrix, member);
    if constexpr (Vectors) {
      multiply_out_reflectors(thread, matrix, member);
      diagonalize_with_vectors(thread, matrix, member, sweeps);
    } else if (bisect) {
      diagonalize_by_bisection(thread, matrix, member);
    } else {
      diagonalize(thread, matrix, sweeps);
    }
    member.share(layout.n, [&](int column) { finish(matrix, column); });
    thread.barrier();
    for_each_line(thread, base, first, [&](auto... line) { write_line(line...); });
  }

 private:
  /// Spreads n lines of each matrix over the threads, neighbours side by side in the tensors.
  template <class Thread, class Visit>
  GRADKERN_DEVICE void for_each_line(const Thread& thread, std::byte* base, std::int64_t first,
                                     Visit visit) const {
    const int matrices =
        static_cast<int>(min<std::int64_t>(layout.matrices, problem.batch.count - first));
    GRADKERN_UNROLL_BY(1)
    for (int line = thread.index(); line < matrices * layout.n; line += thread.group_size()) {
      const auto place = by_n.divide(static_cast<std::uint32_t>(line));
      visit(Matrix(layout, base, static_cast<int>(place.quotient)), first + place.quotient,
            static_cast<int>(place.remainder));
    }
    thread.barrier();
  }

  /// Also mirrors the column, and notes its largest entry.
  GRADKERN_DEVICE void read_column(const Matrix& matrix, std::int64_t number, int column) const {
    constexpr int loads_in_flight = 4;
    const int first = a.lower ? column : 0;
    const auto length = static_cast<unsigned>(a.lower ? layout.n - column : column + 1);
    const T* next = &a.stored.at(problem.batch.offsets_of(number, problem.a.place)[0])(0, column);
    R largest = 0;
    // Every thread starts at the top, so that neighbours load from one row together.
    GRADKERN_UNROLL_BY(1)
    for (int top = 0; top < layout.n; top += loads_in_flight) {
      const auto stored = [&](int i) { return static_cast<unsigned>(top + i - first) < length; };
      E values[loads_in_flight];
      GRADKERN_UNROLL
      for (int i = 0; i < loads_in_flight; ++i, next += a.stored.row_stride) {
        values[i] = stored(i) ? load_entry(*next) : zero_entry<E>();
      }
      GRADKERN_UNROLL
      for (int i = 0; i < loads_in_flight; ++i) {
        const E value = a.interpret(top + i, column, values[i]);
        largest = max(largest, size_or_infinity(value));
        E& mirrored = matrix(column, top + i);
        E& own = matrix.packet(top / Matrix::packet_size + i / Matrix::packet_size,
                               column)[i % Matrix::packet_size];
        if (stored(i)) mirrored = conj(value);
        if (stored(i)) own = value;
      }
    }
    matrix.tridiagonal(column).diagonal = largest;
  }

  /// Scales the matrix and clears its padding. A bad or absent one becomes zero: it has to keep
  /// step with the others, and that takes no sweeps.
  template <class Thread>
  GRADKERN_DEVICE void normalize(const Thread& thread, const Matrix& matrix, TeamMember member,
                                 bool present) const {
    member.share(layout.packets, [&](int own) {
      R largest = 0;
      GRADKERN_UNROLL_BY(1)
      for (int column = 0; present && column < layout.n; ++column) {
        largest = max(largest, matrix.tridiagonal(column).diagonal);
      }
      const R unit = scaling_unit(largest);
      const R scale = 1 / unit;
      const int kept = present && is_finite(largest) ? layout.n : 0;
      GRADKERN_UNROLL_BY(1)
      for (int column = 0; column < matrix.padded_n(); ++column) {
        Packet<E> entries = matrix.packet(own, column);
        GRADKERN_UNROLL
        for (int i = 0; i < Matrix::packet_size; ++i) {
          const bool inside = max(own * Matrix::packet_size + i, column) < kept;
          entries[i] = inside ? entries[i] * scale : zero_entry<E>();
        }
        matrix.packet(own, column) = entries;
      }
      if (own == 0) {
        matrix.state().unit = unit;
        matrix.state().status = is_finite(largest) ? status::ok : status::non_finite_input;
      }
    });
    thread.barrier();
  }

  /// Ranks an eigenvalue, and gives its vector the phase that the pivot rule asks for.
  GRADKERN_DEVICE void finish(const Matrix& matrix, int column) const {
    const R value = matrix.tridiagonal(column).diagonal;
    int rank = 0;
    GRADKERN_UNROLL_BY(1)
    for (int other = 0; other < layout.n; ++other) {
      const R rival = matrix.tridiagonal(other).diagonal;
      rank += (other < column ? rival <= value : rival < value) ? 1 : 0;
    }
    matrix.sorted_column(rank) = column;
    if constexpr (Vectors) {
      const int pivot = find_pivot<Matrix::packet_size>(
          OneThread{}, layout.packets, [&](int index) { return matrix.packet(index, column); });
      const bool ok = matrix.state().status == status::ok;
      const E phase = ok ? pivot_phase(matrix(pivot, column)) : not_a_number<E>();
      GRADKERN_UNROLL_BY(1)
      for (int index = 0; index < layout.packets; ++index) {
        Packet<E> entries = matrix.packet(index, column);
        GRADKERN_UNROLL
        for (int i = 0; i < Matrix::packet_size; ++i) entries[i] = entries[i] * phase;
        matrix.packet(index, column) = entries;
      }
      if (is_complex<E> && ok) matrix(pivot, column) = make_entry<E>(real(matrix(pivot, column)));
    }
  }

  /// Writes one eigenvalue, and one column of a row-major v or one row of a column-major v.
  GRADKERN_DEVICE void write_line(const Matrix& matrix, std::int64_t number, int line) const {
    const std::int32_t code = matrix.state().status;
    const Offsets<3> at =
        problem.batch.offsets_of(number, problem.status.place, problem.w.place, problem.v.place);
    if (line == 0) problem.status.at(at[0]).set(code);
    const int source = matrix.sorted_column(line);
    problem.w.at(at[1])[line] = code == status::ok
                                    ? matrix.tridiagonal(source).diagonal * matrix.state().unit
                                    : quiet_nan<R>();
    if constexpr (Vectors) {
      const StridedMatrix<T> v = problem.v.at(at[2]);
      if (v_is_row_major) {
        T* next = &v(0, line);
        GRADKERN_UNROLL_BY(1)
        for (int index = 0; index < layout.packets; ++index) {
          const Packet<E> entries = matrix.packet(index, source);
          GRADKERN_UNROLL
          for (int i = 0; i < Matrix::packet_size; ++i, next += v.row_stride) {
            if (index * Matrix::packet_size + i < layout.n) store_entry(*next, entries[i]);
          }
        }
      } else {
        GRADKERN_UNROLL_BY(1)
        for (int rank = 0; rank < layout.n; ++rank) {
          store_entry(v(line, rank), matrix(line, matrix.sorted_column(rank)));
        }
      }
    }
  }
};

template <class Runtime, class T, bool Vectors>
void solve_in_local_memory(DeviceContext<Runtime>& context,
                           const EighProblem<T, Vectors>& problem) {
  const int width = context.limits().sub_group_width;
  const int n = static_cast<int>(problem.n);
  const EighPlan plan = plan_eigh<Entry<T>>(context.limits(), n, problem.batch.count, Vectors);
  const EighKernel<T, Vectors> kernel{
      .problem = problem,
      .a = Triangle<T>::of(problem.a, problem.conjugate),
      .v_is_row_major = is_row_major(problem.v),
      .layout = {n, plan.matrices},
      .by_n = Divisor(n),
      .matrices_log2 = std::countr_zero(static_cast<unsigned>(plan.matrices)),
      .lanes = plan.lanes,
      .first_team_thread = plan.overlap ? width : 0,
      .bisect = plan.bisect};
  const int threads =
      kernel.first_team_thread + static_cast<int>(round_up(plan.matrices * plan.lanes, width));
  context.launch({ceil_div(problem.batch.count, plan.matrices), threads,
                  static_cast<std::size_t>(kernel.layout.bytes)},
                 kernel);
}

}  // namespace gradkern::detail::device
