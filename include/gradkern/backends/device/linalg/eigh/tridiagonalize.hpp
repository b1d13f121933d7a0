#pragma once

// A = Q T Q^H with T real and tridiagonal, for each matrix of a work-group.

#include "gradkern/backends/device/linalg/eigh/storage.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// Writes packet `own` of the reflector u that clears column `step`, and of p = tau A u.
///
/// Each thread sums the column's norm for itself in the same loop, which saves a barrier.
template <class Matrix>
GRADKERN_DEVICE void multiply_by_reflector(const Matrix& a, int step, int own) {
  using E = typename Matrix::Value;
  constexpr int size = Matrix::packet_size;
  const int head = step + 1;
  Packet<E> sum{};
  LaneOf<E> tail_squared = 0;
  GRADKERN_UNROLL_BY(Matrix::packets_at_once)
  for (int index = head / size; index < a.packets(); ++index) {
    const Packet<E> column = a.packet(index, step);
    GRADKERN_UNROLL
    for (int j = 0; j < size; ++j) {
      const E tail = index * size + j > head ? column[j] : zero_entry<E>();
      const Packet<E> entries = a.packet(own, index * size + j);
      tail_squared = add_squared_magnitude(tail_squared, tail);
      GRADKERN_UNROLL
      for (int i = 0; i < size; ++i) sum[i] = mul_add(entries[i], tail, sum[i]);
    }
  }

  const Reflector<E> reflector = make_reflector(a(head, step), tail_squared);
  Packet<E> u = a.packet(own, step);
  Packet<E> p = a.packet(own, head);
  GRADKERN_UNROLL
  for (int i = 0; i < size; ++i) {
    const int row = own * size + i;
    u[i] = row > head ? u[i] * reflector.tail_scale : make_entry<E>(row == head ? 1 : 0);
    p[i] =
        row < head ? zero_entry<E>() : reflector.tau * mul_add(sum[i], reflector.tail_scale, p[i]);
  }
  a.reflector(own) = u;
  a.product(own) = p;
  if (own == a.packets() - 1) {
    a.tridiagonal(step) = {real(a(step, step)), reflector.beta};
    a.tau(step) = reflector.tau;
  }
}

/// A = H^H A H in the rows of packet `own`. The cleared column then keeps u.
template <class Matrix>
GRADKERN_DEVICE void reflect_both_sides(const Matrix& a, int step, int own) {
  using E = typename Matrix::Value;
  constexpr int size = Matrix::packet_size;
  const int first = (step + 1) / size;
  E p_dot_u = zero_entry<E>();
  GRADKERN_UNROLL_BY(Matrix::packets_at_once)
  for (int index = first; index < a.packets(); ++index) {
    const Packet<E> u = a.reflector(index);
    const Packet<E> p = a.product(index);
    GRADKERN_UNROLL
    for (int j = 0; j < size; ++j) p_dot_u = mul_add(conj(p[j]), u[j], p_dot_u);
  }

  // With both corrections on this side, the other needs only u and p: A -= u p^H + q u^H.
  const LaneOf<E> correction = 2 * reflection_correction(a.tau(step), p_dot_u);
  const Packet<E> own_u = a.reflector(own);
  Packet<E> own_q = a.product(own);
  GRADKERN_UNROLL
  for (int i = 0; i < size; ++i) own_q[i] = mul_add(own_u[i], correction, own_q[i]);

  GRADKERN_UNROLL_BY(Matrix::packets_at_once)
  for (int index = first; index < a.packets(); ++index) {
    const Packet<E> u = a.reflector(index);
    const Packet<E> p = a.product(index);
    Packet<E> tile[std::size_t{size}];
    GRADKERN_UNROLL
    for (int j = 0; j < size; ++j) tile[j] = a.packet(own, index * size + j);
    GRADKERN_UNROLL
    for (int j = 0; j < size; ++j) {
      GRADKERN_UNROLL
      for (int i = 0; i < size; ++i) {
        tile[j][i] = mul_add(own_u[i], -conj(p[j]), mul_add(own_q[i], -conj(u[j]), tile[j][i]));
      }
      a.packet(own, index * size + j) = tile[j];
    }
  }
  a.packet(own, step) = own_u;
}

/// Leaves T in `a.tridiagonal`, and the reflectors in the columns of `a`.
template <class Thread, class Matrix>
GRADKERN_DEVICE void tridiagonalize(const Thread& thread, const Matrix& a, TeamMember member) {
  const int last = a.n() - 1;
  for (int step = 0; step < last; ++step) {
    const int first = (step + 1) / Matrix::packet_size;
    member.share(a.packets(), [&](int own) {
      if (own >= first) multiply_by_reflector(a, step, own);
    });
    thread.barrier();
    member.share(a.packets(), [&](int own) {
      if (own >= first) reflect_both_sides(a, step, own);
    });
    thread.barrier();
  }
  if (member.lane == 0) a.tridiagonal(last) = {real(a(last, last)), 0};
  thread.barrier();
}

/// Multiplies a packet's worth of columns, `spacing` apart, by the reflector in column `step`.
/// Those past the matrix land in its padding or scratch columns, and are only read.
template <class Matrix>
GRADKERN_DEVICE void reflect_columns(const Matrix& q, int step, int column, int spacing) {
  using E = typename Matrix::Value;
  constexpr int size = Matrix::packet_size;
  const int first = (step + 1) / size;
  Packet<E> dots{};
  GRADKERN_UNROLL_BY(Matrix::packets_at_once)
  for (int index = first; index < q.packets(); ++index) {
    const Packet<E> u = q.packet(index, step);
    GRADKERN_UNROLL
    for (int j = 0; j < size; ++j) {
      const Packet<E> entries = q.packet(index, column + j * spacing);
      GRADKERN_UNROLL
      for (int i = 0; i < size; ++i) dots[j] = mul_add(conj(u[i]), entries[i], dots[j]);
    }
  }
  const E tau = q.tau(step);
  GRADKERN_UNROLL
  for (int j = 0; j < size; ++j) dots[j] = -(tau * dots[j]);

  GRADKERN_UNROLL_BY(Matrix::packets_at_once)
  for (int index = first; index < q.packets(); ++index) {
    const Packet<E> u = q.packet(index, step);
    Packet<E> tile[std::size_t{size}];
    GRADKERN_UNROLL
    for (int j = 0; j < size; ++j) tile[j] = q.packet(index, column + j * spacing);
    GRADKERN_UNROLL
    for (int j = 0; j < size; ++j) {
      GRADKERN_UNROLL
      for (int i = 0; i < size; ++i) tile[j][i] = mul_add(u[i], dots[j], tile[j][i]);
      if (column + j * spacing < q.n()) q.packet(index, column + j * spacing) = tile[j];
    }
  }
}

/// Replaces the reflectors with their product Q, the last first, so that it fits in their place.
template <class Thread, class Matrix>
GRADKERN_DEVICE void multiply_out_reflectors(const Thread& thread, const Matrix& q,
                                             TeamMember member) {
  using E = typename Matrix::Value;
  for (int head = q.n() - 1; head >= 0; --head) {
    if (member.lane == 0) {
      GRADKERN_UNROLL_BY(1)
      for (int index = 0; index < q.packets(); ++index) q.packet(index, head) = {};
      q(head, head) = make_entry<E>(1);
    }
    const int spacing = head == 0 ? 0 : (q.n() - 1 - head) / Matrix::packet_size + 1;
    member.share(spacing, [&](int own) { reflect_columns(q, head - 1, head + own, spacing); });
    thread.barrier();
  }
}

}  // namespace gradkern::detail::device
