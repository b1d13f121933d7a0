#include <cmath>

#include "typed/typed_test.hpp"

namespace test::typed {

template <class P>
using TypedLogcumsumexp = TypedTest<P>;
using ScanPairs = Pairs<Type::float16, Type::bfloat16, Type::float32, Type::float64>;
TYPED_TEST_SUITE(TypedLogcumsumexp, ScanPairs, PairName);

TYPED_TEST(TypedLogcumsumexp, GivesTheValueAndBothDerivatives) {
  using T = typename TypeParam::T;
  using Context = typename TypeParam::Context;
  using Tensor = gk::Tensor<T, Context>;
  Context context;

  // The running sums of exp(x) are 1, 2, 4 and 8.
  Tensor x(context, {4});
  x.copy_from_host(values<T>({0, 0, std::log(2), std::log(4)}));
  const Tensor y = gk::logcumsumexp(context, x);
  EXPECT_TRUE(are_near(y.to_host(), {0, std::log(2), std::log(4), std::log(8)}));

  Tensor dy(context, {4}), dx(context, {4});
  dy.copy_from_host(values<T>({1, 1, 1, 1}));
  gk::logcumsumexp_grad(context, x, dy, dx);
  EXPECT_TRUE(are_near(dx.to_host(), {1.875, 0.875, 0.75, 0.5}));

  Tensor tx(context, {4}), ty(context, {4});
  tx.copy_from_host(values<T>({4, 2, 1, 0}));
  gk::logcumsumexp_jvp(context, x, tx, ty);
  EXPECT_TRUE(are_near(ty.to_host(), {4, 3, 2, 1}));
}

template <class P>
using TypedMean = TypedTest<P>;
using MeanPairs = Pairs<Type::float16, Type::bfloat16, Type::float32, Type::float64,
                        Type::complex64, Type::complex128>;
TYPED_TEST_SUITE(TypedMean, MeanPairs, PairName);

TYPED_TEST(TypedMean, GivesTheValueAndTheGradient) {
  using T = typename TypeParam::T;
  using Context = typename TypeParam::Context;
  using Tensor = gk::Tensor<T, Context>;
  Context context;
  const Number u = phase<T>;

  Tensor x(context, {2, 3});
  x.copy_from_host(values<T>({1, 2, 6, 4.0 * u, 5.0 * u, 9.0 * u}));
  const Tensor y = gk::mean(context, x, {.axes = {1}});
  EXPECT_TRUE(are_near(y.to_host(), {3, 6.0 * u}));

  Tensor dy(context, {2}), dx(context, {2, 3});
  dy.copy_from_host(values<T>({6, 3.0 * u}));
  gk::mean_grad(context, dy, dx, {.axes = {1}});
  EXPECT_TRUE(are_near(dx.to_host(), {2, 2, 2, u, u, u}));
}

template <class P>
using TypedDiagonal = TypedTest<P>;
using DiagonalPairs = Pairs<Type::uint8, Type::float16, Type::float32, Type::float64,
                            Type::complex64, Type::complex128>;
TYPED_TEST_SUITE(TypedDiagonal, DiagonalPairs, PairName);

TYPED_TEST(TypedDiagonal, GivesTheValueAndTheGradient) {
  using T = typename TypeParam::T;
  using Context = typename TypeParam::Context;
  using Tensor = gk::Tensor<T, Context>;
  Context context;
  const Number u = phase<T>;

  Tensor x(context, {2, 3});
  x.copy_from_host(values<T>({1, 2, 3, 4, 5, 6.0 * u}));
  const Tensor y = gk::diagonal(context, x, {.offset = 1});
  EXPECT_TRUE(are_near(y.to_host(), {2, 6.0 * u}, /*allowed=*/0));

  Tensor dy(context, {2}), dx(context, {2, 3});
  dy.copy_from_host(values<T>({7, u}));
  gk::diagonal_grad(context, dy, dx, {.offset = 1});
  EXPECT_TRUE(are_near(dx.to_host(), {0, 7, 0, 0, 0, u}, /*allowed=*/0));
}

}  // namespace test::typed
