#pragma once

#include <functional>
#include <initializer_list>
#include <vector>

#include "support/inputs/matrix.hpp"
#include "support/inputs/random.hpp"

namespace test {

/// Makes a Hermitian matrix of order n, which is real unless the type is complex.
using MatrixMaker = std::function<Matrix<Value>(Index n, Type type, Random& random)>;

struct Family {
  const char* name;
  MatrixMaker make;
};

Matrix<Value> random_hermitian(Index n, Type type, Random& random);
/// Dense, with eigenvalues `eigenvalue(0)` to `eigenvalue(n - 1)`.
Matrix<Value> with_spectrum(Index n, Type type, Random& random,
                            const std::function<Real(Index)>& eigenvalue);
/// Dense, with each column's pivot real and positive.
Matrix<Value> random_eigenvectors(Index n, Type type, Random& random);

/// Those that break eigensolvers.
const std::vector<Family>& hard_families();

/// One order from the middle of each likely strategy.
inline constexpr Index typical_orders[] = {1, 2, 3, 4, 7, 13, 26, 50, 100, 170};

/// A large batch repeats after this many members, so that an oracle needn't work through them all.
/// It is a prime that divides no tile, and exceeds the widest SIMD pack.
inline constexpr Index batch_period = 17;

/// Copies the first `batch_period` of `members` equal parts over the rest.
void repeat_members(Array& values, Index members);

/// Whether `member` has the bits of the one a period before it, in each array that isn't null.
bool repeats_earlier_member(std::initializer_list<const Array*> arrays, Index member,
                            Index members);

Array matrix_batch(Type type, Dims batch, Index n, Random& random,
                   const MatrixMaker& make = random_hermitian, Real scale = 1);

}  // namespace test
