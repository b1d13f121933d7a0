#pragma once

// One level of divide and conquer. Two neighbouring blocks of a tridiagonal matrix have been solved
// apart. In the basis of their eigenvectors the joined block is D + rho z z^T, and the steps here
// find its eigenvalues and the matrix U of its eigenvectors.
//
// An entry of D with its weight in z is a *pole*. One that rho z z^T doesn't move beyond rounding
// is *deflated*, and is an eigenvalue as it stands. The other eigenvalues are the *roots* of 1 /
// rho + sum z[i]^2 / (D[i] - x), one after each pole that is kept.

#include <cstdint>

#include "gradkern/backends/device/linalg/eigh/storage.hpp"
#include "gradkern/backends/device/linalg/matrix/for_each_line.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// Tridiagonal matrices, continued to `padded_n` rows so that all blocks of a level have one size.
/// The added rows are coupled to nothing, and their eigenvalues sort last.
template <class R>
struct PaddedTridiagonals {
  int n;
  int padded_n;
  const TridiagonalRow<R>* rows;
  /// Of each matrix: its largest entry, and more than 0.
  R* largest;

  // `row` counts the padded rows of all the matrices.
  GRADKERN_DEVICE R scale_at(std::int64_t row) const { return largest[row / padded_n]; }
  GRADKERN_DEVICE TridiagonalRow<R> operator[](std::int64_t row) const {
    // Every eigenvalue is within three entries of zero (Gershgorin).
    if (row % padded_n >= n) return {4 * scale_at(row), 0};
    return rows[row / padded_n * n + row % padded_n];
  }
};

template <class R>
struct Pole {
  R value;
  R weight;
  /// Among the eigenvectors of the two blocks.
  int column;
  /// Of a deflated pole: the column that `rotation` mixed it with, or -1.
  int partner;
  Rotation<R> rotation;
};

/// origin + offset, where the origin is the nearer pole: the distances to the poles need more
/// digits than the sum has.
template <class R>
struct Root {
  R origin;
  R offset;

  GRADKERN_DEVICE R value() const { return origin + offset; }
  GRADKERN_DEVICE R distance_to(R pole) const { return (pole - origin) - offset; }
};

/// How many of `value(i)` for i < count sort before `value(own)`. It compares bits, so that the
/// ranks are a permutation even among NaN.
template <class Value>
GRADKERN_DEVICE int rank_among(int count, int own, Value value) {
  using Number = Limits<decltype(value(0))>;
  const auto key = [&](int i) {
    const auto bits = bit_cast<typename Number::Bits>(value(i));
    return (bits & Number::sign_bit) != 0 ? ~bits : bits | Number::sign_bit;
  };
  const auto own_key = key(own);
  int rank = 0;
  GRADKERN_UNROLL_BY(4)
  for (int i = 0; i < count; ++i) {
    const auto rival = key(i);
    rank += (i < own ? rival <= own_key : rival < own_key) ? 1 : 0;
  }
  return rank;
}

/// All the merges of one level. Each has `size` consecutive entries of the vectors here.
template <class R>
struct Merges {
  PaddedTridiagonals<R> tridiagonal;
  int size = 0;
  /// The eigenvalues of the blocks, and then those of the joined blocks.
  R* values = nullptr;
  /// The eigenvectors of each block, and each U: packed and row-major.
  R* vectors = nullptr;
  R* u = nullptr;
  Pole<R>* sorted = nullptr;
  /// The poles that are kept, ascending, and then the deflated ones, the latest first.
  Pole<R>* poles = nullptr;
  /// One number for each merge.
  int* kept = nullptr;
  /// A deflated pole is its own root.
  Root<R>* roots = nullptr;

  struct Place {
    std::int64_t merge;
    /// The merge's first entry, and this one's place after it.
    std::int64_t first;
    int own;
  };
  GRADKERN_DEVICE Place place_of(std::int64_t entry) const {
    const int own = static_cast<int>(entry % size);
    return {entry / size, entry - own, own};
  }

  /// The entry that joins the two blocks. Each was solved with its magnitude off the diagonal.
  GRADKERN_DEVICE R coupling(std::int64_t first) const {
    return tridiagonal[first + size / 2 - 1].off_diagonal;
  }
  /// For a z of length 1.
  GRADKERN_DEVICE R rho(std::int64_t first) const { return 2 * abs(coupling(first)); }
};

template <class R>
struct SortPoles {
  Merges<R> of;

  GRADKERN_DEVICE void operator()(std::int64_t entry) const {
    constexpr auto root_half = static_cast<R>(0.7071067811865476);
    const auto at = of.place_of(entry);
    const R* values = of.values + at.first;
    // z is the last row of one block's eigenvectors, and the first row of the next block's.
    const int half = of.size / 2;
    const R z = of.vectors[(at.first + half - 1) * half + at.own];
    const R factor = at.own < half ? root_half : copysign(root_half, of.coupling(at.first));
    const int rank = rank_among(of.size, at.own, [&](int i) { return values[i]; });
    of.sorted[at.first + rank] = {values[at.own], z * factor, at.own, -1, {1, 0}};
  }
};

template <class R>
struct Deflate {
  Merges<R> of;

  GRADKERN_DEVICE void operator()(std::int64_t merge) const {
    const std::int64_t first = merge * of.size;
    const R rho = of.rho(first);
    const R tolerance = 4 * Limits<R>::epsilon * of.tridiagonal.scale_at(first);
    Pole<R>* poles = of.poles + first;
    int kept = 0;
    int deflated = of.size;
    GRADKERN_UNROLL_BY(1)
    for (int i = 0; i < of.size; ++i) {
      Pole<R> pole = of.sorted[first + i];
      if (rho * abs(pole.weight) <= tolerance) {
        poles[--deflated] = pole;
        continue;
      }
      if (kept > 0) {
        Pole<R> before = poles[kept - 1];
        if (gather_weight(before, pole, tolerance)) {
          poles[--deflated] = before;
          --kept;
        }
      }
      poles[kept++] = pole;
    }
    of.kept[merge] = kept;
  }

 private:
  /// Rotates the weight of `low` into `high`, if the entry that this leaves between them is
  /// negligible.
  GRADKERN_DEVICE static bool gather_weight(Pole<R>& low, Pole<R>& high, R tolerance) {
    const R length = sqrt(mul_add(low.weight, low.weight, high.weight * high.weight));
    const Rotation<R> rotation{high.weight / length, low.weight / length};
    const R gap = high.value - low.value;
    if (abs(gap * rotation.cosine * rotation.sine) > tolerance) return false;
    const R shift = gap * rotation.sine * rotation.sine;
    high.value = max(high.value - shift, low.value);
    high.weight = length;
    low = {low.value + shift, 0, low.column, high.column, rotation};
    return true;
  }
};

/// Halves the range of the offset's bits, which finds all its digits however small it is.
template <class R>
struct FindRoot {
  static constexpr int halvings = 8 * sizeof(R) - 1;
  Merges<R> of;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t entry) const {
    using Bits = typename Limits<R>::Bits;
    const auto at = of.place_of(entry);
    const Pole<R>* poles = of.poles + at.first;
    const int kept = of.kept[at.merge];
    const R rho = of.rho(at.first);
    // It rises from one pole to the next.
    const auto is_past_root = [&](Root<R> x) {
      const R sum = team.sum(at.own < kept ? kept : 0, [&](int i) {
        return poles[i].weight * poles[i].weight * inverse(x.distance_to(poles[i].value));
      });
      return rho * sum > -1;
    };

    // The last root is at most rho after its pole.
    const bool last = at.own + 1 >= kept;
    const R left = poles[at.own].value;
    const R right = poles[last ? at.own : at.own + 1].value;
    const R reach = last ? 2 * rho : (right - left) / 2;
    const bool from_left = is_past_root({left, reach}) || last;
    const auto root_at = [&](Bits offset) {
      return Root<R>{from_left ? left : right, (from_left ? 1 : -1) * bit_cast<R>(offset)};
    };
    auto low = bit_cast<Bits>(R{Limits<R>::smallest_normal});
    auto high = bit_cast<Bits>(reach);
    GRADKERN_UNROLL_BY(1)
    for (int halving = 0; halving < halvings; ++halving) {
      const Bits middle = (low + high) / 2;
      const bool nearer = is_past_root(root_at(middle)) == from_left;
      low = nearer ? low : middle;
      high = nearer ? middle : high;
    }
    if (team.leads) of.roots[entry] = at.own < kept ? root_at(high) : Root<R>{left, 0};
  }
};

/// Replaces z with the one for which the computed roots are exact. That is what makes the
/// eigenvectors orthogonal (Gu and Eisenstat).
template <class R>
struct FitWeight {
  Merges<R> of;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t entry) const {
    const auto at = of.place_of(entry);
    Pole<R>* poles = of.poles + at.first;
    const int kept = of.kept[at.merge];
    const R value = poles[at.own].value;
    const R rho = of.rho(at.first);
    const R squared = team.fold(
        at.own < kept ? kept : 0,
        [&](int i) {
          return of.roots[at.first + i].distance_to(value) /
                 (i == at.own ? -rho : value - poles[i].value);
        },
        [](R a, R b) { return a * b; }, R{1});
    if (team.leads) poles[at.own].weight = copysign(sqrt(squared), poles[at.own].weight);
  }
};

/// Writes an eigenvalue and its column of U, at its rank.
template <class R>
struct WriteEigenpair {
  Merges<R> of;

  GRADKERN_DEVICE void operator()(std::int64_t entry) const {
    const auto at = of.place_of(entry);
    const Pole<R>* poles = of.poles + at.first;
    const Root<R>* roots = of.roots + at.first;
    const int kept = of.kept[at.merge];
    const Root<R> root = roots[at.own];
    const int rank = rank_among(of.size, at.own, [&](int i) { return roots[i].value(); });
    of.values[at.first + rank] = root.value();

    // The offset is the least of the distances, so no square overflows.
    const int terms = at.own < kept ? kept : 0;
    const auto term = [&](int i) {
      return poles[i].weight * (root.offset / root.distance_to(poles[i].value));
    };
    const R squared = OneThread{}.sum(terms, [&](int i) { return squared_magnitude(term(i)); });
    const R scale = inverse_sqrt(terms > 0 ? squared : 1);
    const StridedVector<R> column{of.u + at.first * of.size + rank, of.size};
    GRADKERN_UNROLL_BY(1)
    for (int i = 0; i < of.size; ++i) {
      column[poles[i].column] = i < terms ? term(i) * scale : R(i == at.own);
    }

    GRADKERN_UNROLL_BY(1)
    for (int i = kept; i < of.size; ++i) {
      const Pole<R> pole = poles[i];
      if (pole.partner >= 0) pole.rotation.apply(column[pole.partner], column[pole.column]);
    }
  }
};

/// Fills `merges.values` and `merges.u`, for `entries` entries in all.
template <class Runtime, class R>
void solve_merges(DeviceContext<Runtime>& context, const Merges<R>& merges, std::int64_t entries) {
  const std::int64_t size = merges.size;
  for_each_item(context, entries, SortPoles<R>{merges}, size);
  for_each_item(context, entries / size, Deflate<R>{merges}, size);
  for_each_line(context, entries, FindRoot<R>{merges}, size * FindRoot<R>::halvings);
  for_each_line(context, entries, FitWeight<R>{merges}, size);
  for_each_item(context, entries, WriteEigenpair<R>{merges}, 4 * size);
}

}  // namespace gradkern::detail::device
