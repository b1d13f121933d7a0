#pragma once

// The fixture of the operations that take eigh's results.

#include <algorithm>
#include <cstdint>
#include <initializer_list>

#include "support/eigh_grad_oracle.hpp"
#include "support/make_calls.hpp"
#include "support/matrix_families.hpp"

namespace test {

class EigenbasisTest : public OperationTest {
 protected:
  /// Eigenvalues about 1 apart, with made-up eigenvectors, so that these tests don't need eigh.
  GradientInputs make_inputs(const Dims& batch, Index n) {
    const Array v = matrix_batch(type(), batch, n, random(), random_eigenvectors);
    const Array w = Array::generate(real_type(), eigenvalue_shape(v), [&](Index k) {
      return static_cast<Real>(2 * (k % n) - n) / 2 + random().uniform() / 4;
    });
    GradientInputs inputs{w, v, normal(w.shape(), real_type()), normal(v.shape())};
    for (Array* values : {&inputs.w, &inputs.dw, &inputs.dv})
      repeat_members(*values, product(batch));
    return inputs;
  }
  GradientInputs batch(Index wanted, Index n) { return make_inputs({batch_of(wanted, n)}, n); }

  /// What eigh returns for `a`, with dw and dv zero.
  GradientInputs decompose(const Array& a) {
    const auto outputs = run(eigh(a));
    return {outputs[0], outputs[1], Array(real_type(), outputs[0].shape()),
            Array(type(), a.shape())};
  }

  /// Makes one entry of each odd member NaN or infinite, in each of `inputs` by turns.
  void spoil_odd_members(std::initializer_list<Array*> inputs) {
    const Index members = (*inputs.begin())->shape()[0];
    for (Index member = 1; member < members; member += 2) {
      Array& spoiled = *inputs.begin()[member / 2 % std::ssize(inputs)];
      const Index each = spoiled.size() / members;
      spoiled.set(member * each + random().below(each), random().pick({nan, inf, -inf}));
    }
  }

  /// Small matrices in a batch of any rank, some of it broadcast.
  GradientInputs random_shape() {
    const Index n = random().between(1, random().pick<Index>({4, 10, 36}));
    const int rank = random().rank(0, gk::max_rank - 2);
    GradientInputs in =
        make_inputs(random().shape(rank, std::max<Index>(batch_of(200 / n, n) / 4, 1)), n);
    broadcast_at_random(in.w, rank);
    broadcast_at_random(in.v, rank);
    broadcast_at_random(in.dw, rank + 1);
    broadcast_at_random(in.dv, rank + 2);
    return in;
  }

  /// Strongly diagonal, so that the pivots stay put; they lie off the diagonal because it isn't
  /// sorted.
  Array weakly_coupled(Index n) {
    Array a = matrix_batch(type(), {}, n, random(), random_hermitian, 0.3L);
    for (Index i = 0; i < n; ++i) a.set(i * n + i, static_cast<Real>(2 * ((i * 11 + 1) % n) - n));
    return a;
  }

  void expect_status(const Array& codes, std::int32_t code) const {
    expect_close("status", codes, [code](Index) { return Expected{code}; });
  }
};

inline void multiply(Array& values, Real factor) {
  for (Index i = 0; i < values.size(); ++i) values.set(i, values[i] * factor);
}

}  // namespace test
