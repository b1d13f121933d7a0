// Every test takes the matrix whose eigenvalues are 1 and 4, and whose eigenvectors are
// (-0.6 conj(u), 0.8) and (0.8, 0.6 u). The factor u is i for complex types, and 1 for the others.

#include <complex>

#include "typed/typed_test.hpp"

namespace test::typed {

using MatrixPairs = Pairs<Type::float32, Type::float64, Type::complex64, Type::complex128>;

template <class P>
using TypedEigh = TypedTest<P>;
TYPED_TEST_SUITE(TypedEigh, MatrixPairs, PairName);

TYPED_TEST(TypedEigh, GivesTheEigenpairsAndTheirDerivatives) {
  using T = typename TypeParam::T;
  using Context = typename TypeParam::Context;
  using Tensor = gk::Tensor<T, Context>;
  using RealTensor = gk::Tensor<RealOf<T>, Context>;
  Context context;
  const Number u = phase<T>, conj_u = std::conj(u);

  Tensor a(context, {2, 2});
  a.copy_from_host(values<T>({2.92, 1.44 * conj_u, 1.44 * u, 2.08}));
  const auto [w, v] = gk::eigh(context, a);
  EXPECT_TRUE(are_near(w.to_host(), {1, 4}));
  EXPECT_TRUE(are_near(v.to_host(), {-0.6 * conj_u, 0.8, 0.8, 0.6 * u}));
  EXPECT_TRUE(are_near(gk::eigvalsh(context, a).to_host(), {1, 4}));

  // The gradients of w[0] + 2 w[1], and of that plus v[1][0].
  RealTensor dw(context, {2});
  Tensor dv(context, {2, 2}), da(context, {2, 2});
  dw.copy_from_host(values<RealOf<T>>({1, 2}));
  dv.copy_from_host(values<T>({0, 0, 1, 0}));
  gk::eigvalsh_grad(context, v, dw, da);
  EXPECT_TRUE(are_near(da.to_host(), {1.64, 0.48 * conj_u, 0.48 * u, 1.36}));
  gk::eigh_grad(context, w, v, dw, dv, da);
  EXPECT_TRUE(are_near(da.to_host(), {1.736, 0.452 * conj_u, 0.452 * u, 1.264}));

  // The derivatives with respect to a[1][1], and then to a[0][0].
  RealTensor tw(context, {2});
  Tensor ta(context, {2, 2}), tv(context, {2, 2});
  ta.copy_from_host(values<T>({0, 0, 0, 1}));
  gk::eigvalsh_jvp(context, v, ta, tw);
  EXPECT_TRUE(are_near(tw.to_host(), {0.64, 0.36}));
  ta.copy_from_host(values<T>({1, 0, 0, 0}));
  gk::eigh_jvp(context, w, v, ta, tw, tv);
  EXPECT_TRUE(are_near(tw.to_host(), {0.36, 0.64}));
  EXPECT_TRUE(are_near(tv.to_host(), {0.128 * conj_u, 0.096, 0.096, -0.128 * u}));
}

template <class P>
using TypedMatrixFunction = TypedTest<P>;
TYPED_TEST_SUITE(TypedMatrixFunction, MatrixPairs, PairName);

TYPED_TEST(TypedMatrixFunction, GivesTheSquareRootAndItsGradient) {
  using T = typename TypeParam::T;
  using Context = typename TypeParam::Context;
  using Tensor = gk::Tensor<T, Context>;
  using RealTensor = gk::Tensor<RealOf<T>, Context>;
  Context context;
  const Number u = phase<T>, conj_u = std::conj(u);

  RealTensor w(context, {2});
  Tensor a(context, {2, 2}), root(context, {2, 2}), v(context, {2, 2});
  a.copy_from_host(values<T>({2.92, 1.44 * conj_u, 1.44 * u, 2.08}));
  gk::matrix_function(context, a, root, w, v, gk::fn::Sqrt{});
  EXPECT_TRUE(are_near(root.to_host(), {1.64, 0.48 * conj_u, 0.48 * u, 1.36}));

  // The gradient of root[0][0].
  Tensor droot(context, {2, 2}), da(context, {2, 2});
  droot.copy_from_host(values<T>({1, 0, 0, 0}));
  gk::matrix_function_grad(context, w, v, droot, da, gk::fn::Sqrt{});
  EXPECT_TRUE(are_near(da.to_host(), {0.3208, -0.0544 * conj_u, -0.0544 * u, 0.0192}));
}

}  // namespace test::typed
