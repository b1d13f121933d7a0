#include <gtest/gtest.h>

#include <complex>
#include <concepts>
#include <unsupported/Eigen/CXX11/Tensor>
#include <utility>

#include "core/recording_context.hpp"
#include "gradkern/gradkern.hpp"
#include "interop/expect_view.hpp"

namespace test {
namespace {

using gk::detail::Element;
using RowMajorMatrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

static_assert(std::same_as<Element<Eigen::MatrixXf>, float>);
static_assert(std::same_as<Element<Eigen::Block<Eigen::MatrixXf>>, float>);
static_assert(std::same_as<Element<Eigen::Ref<Eigen::MatrixXf>>, float>);
static_assert(std::same_as<Element<Eigen::Transpose<Eigen::MatrixXf>>, float>);
static_assert(std::same_as<Element<const Eigen::MatrixXf>, const float>);
static_assert(std::same_as<Element<Eigen::Block<const Eigen::MatrixXf>>, const float>);
static_assert(std::same_as<Element<Eigen::Map<const Eigen::MatrixXf>>, const float>);
static_assert(std::same_as<Element<Eigen::Ref<const Eigen::MatrixXf>>, const float>);
static_assert(std::same_as<Element<Eigen::Transpose<const Eigen::MatrixXf>>, const float>);
static_assert(std::same_as<Element<const Eigen::Tensor<float, 2>>, const float>);
static_assert(std::same_as<Element<Eigen::TensorMap<const Eigen::Tensor<float, 2>>>, const float>);

using Slice = decltype(std::declval<Eigen::MatrixXf&>()(1, Eigen::seq(0, 6, 3)));
static_assert(!gk::detail::eigen::StoredMatrix<Slice>);
static_assert(!gk::detail::eigen::StoredMatrix<Eigen::Transpose<Slice>>);

/// Each element holds its own offset, so Eigen's own reading of an expression gives its address.
template <class Matrix>
class Numbered : public Matrix {
 public:
  Numbered(int rows, int columns) : Matrix(rows, columns) {
    for (int i = 0; i < rows * columns; ++i) this->data()[i] = static_cast<float>(i);
  }

  template <class Part>
  void expect_matrix(Part&& part) const {
    expect_view(gk::as_view(part), {part.rows(), part.cols()}, [&](const gk::Dims& at) {
      return this->data() + static_cast<int>(part.coeff(at[0], at[1]));
    });
  }

  template <class Part>
  void expect_vector(Part&& part) const {
    expect_view(gk::as_view(part), {part.size()}, [&](const gk::Dims& at) {
      return this->data() + static_cast<int>(part.coeff(at[0]));
    });
  }
};

template <class Matrix>
void expect_every_part() {
  Numbered<Matrix> m(5, 7);
  m.expect_matrix(m);
  m.expect_matrix(m.transpose());
  m.expect_matrix(m.array());
  m.expect_matrix(m.block(1, 2, 3, 4));
  m.expect_matrix(m.block(1, 2, 3, 4).transpose());
  m.expect_matrix(m.middleCols(3, 1));
  m.expect_matrix(m.topRows(0));
  m.expect_matrix(Eigen::Ref<const Matrix>(m.bottomRightCorner(2, 3)));
  using Strided = Eigen::Map<Matrix, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;
  m.expect_matrix(Strided(m.data() + 1, 3, 2, {11, 2}));
  m.expect_matrix(m.template reshaped<Eigen::AutoOrder>(7, 5));
  m.expect_vector(m.row(2));
  m.expect_vector(m.col(3).segment(1, 3));
  m.expect_vector(m.col(3).transpose());
  m.expect_vector(m.diagonal(1));
  m.expect_vector(
      Eigen::Map<Eigen::ArrayXf, 0, Eigen::InnerStride<>>(m.data(), 4, Eigen::InnerStride<>(3)));
}

TEST(EigenTypes, ColumnMajorParts) { expect_every_part<Eigen::MatrixXf>(); }
TEST(EigenTypes, RowMajorParts) { expect_every_part<RowMajorMatrix>(); }

TEST(EigenTypes, RealAndImaginaryParts) {
  Eigen::MatrixXcf m(2, 3);
  expect_view(gk::as_view(m.imag()), {2, 3},
              [&](const gk::Dims& at) { return reinterpret_cast<float*>(&m(at[0], at[1])) + 1; });
}

template <int Layout>
void expect_tensors() {
  Eigen::Tensor<float, 3, Layout> tensor(2, 3, 4);
  const auto in = [](auto& owner) {
    return [&](const gk::Dims& at) { return &owner(at[0], at[1], at[2]); };
  };
  expect_view(gk::as_view(tensor), {2, 3, 4}, in(tensor));

  using Map = Eigen::TensorMap<Eigen::Tensor<float, 3, Layout>>;
  Map map(tensor.data(), 4, 2, 3);
  expect_view(gk::as_view(Map(map)), {4, 2, 3}, in(map));

  Eigen::TensorFixedSize<float, Eigen::Sizes<3, 2, 5>, Layout> fixed;
  expect_view(gk::as_view(fixed), {3, 2, 5}, in(fixed));

  Eigen::Tensor<float, 0, Layout> scalar;
  expect_view(gk::as_view(scalar), {}, [&](const gk::Dims&) { return &scalar(); });
}

TEST(EigenTypes, ColumnMajorTensors) { expect_tensors<Eigen::ColMajor>(); }
TEST(EigenTypes, RowMajorTensors) { expect_tensors<Eigen::RowMajor>(); }

TEST(EigenTypes, TemporariesServeAsArguments) {
  RecordingContext ctx;
  Eigen::MatrixXd m = Eigen::MatrixXd::Zero(4, 4);
  gk::logcumsumexp(ctx, (m + m).eval(), m.transpose());
  gk::mean(ctx, m.leftCols(3), m.col(3), {.axes = {1}});
  EXPECT_EQ(ctx.problems, 2);
}

TEST(EigenTypes, EveryOperationTakesThem) {
  RecordingContext ctx;
  Eigen::Matrix3f a;
  Eigen::MatrixXf b(3, 3);
  Eigen::Array33f out;
  Eigen::Vector3f w;
  Eigen::RowVectorXf w_out(3);
  gk::logcumsumexp_grad(ctx, a, b, out);
  gk::logcumsumexp_jvp(ctx, a, b, out);
  gk::mean_grad(ctx, w, out, {.axes = {0}});
  gk::diagonal(ctx, a, w_out);
  gk::diagonal_grad(ctx, w, out);
  gk::eigvalsh_grad(ctx, a, w, out);
  gk::eigvalsh_jvp(ctx, a, b, w_out);
  gk::eigh_grad(ctx, w, a, w, b, out);
  gk::eigh_jvp(ctx, w, a, b, w_out, out);
  gk::matrix_function(ctx, a, out, gk::fn::Exp{});
  gk::matrix_function(ctx, a, out, w_out, b, gk::fn::Exp{});
  gk::matrix_function_grad(ctx, w, a, b, out, gk::fn::Exp{});
  EXPECT_EQ(gk::matrix_function(ctx, a, gk::fn::Exp{}, {}).shape(), (gk::Dims{3, 3}));
  EXPECT_EQ(ctx.problems, 13);
}

TEST(EigenTypes, AnOutputIsNotResized) {
  RecordingContext ctx;
  const Eigen::Matrix3d a = Eigen::Matrix3d::Zero();
  Eigen::VectorXd w;
  EXPECT_EQ(message_of([&] { gk::eigvalsh(ctx, a, w); }),
            "gradkern::eigvalsh: w has shape [0], expected [3]");
}

// The triangles differ, and the entries are complex, so a transpose anywhere gives a wrong answer.
template <int Order>
void expect_eigenpairs_of_each_triangle() {
  using Matrix = Eigen::Matrix<std::complex<double>, 3, 3, Order>;
  using namespace std::complex_literals;
  Matrix a;
  a << 1.0, 7.0 + 1i, -3.0 + 2i, 2.0 + 5i, -4.0, 9.0 - 1i, 0.5 - 3i, 6.0 + 2i, 8.0;
  gk::CpuContext ctx(1);
  for (const gk::Uplo uplo : {gk::Uplo::lower, gk::Uplo::upper}) {
    Eigen::Vector3d w;
    Matrix v;
    gk::eigh(ctx, a, w, v, {.uplo = uplo});
    for (int row = 0; row < 3; ++row) {
      for (int column = 0; column < 3; ++column) {
        std::complex<double> product = 0;
        for (int k = 0; k < 3; ++k) {
          const bool stored = uplo == gk::Uplo::lower ? row >= k : row <= k;
          product += (stored ? a(row, k) : std::conj(a(k, row))) * v(k, column);
        }
        EXPECT_LT(std::abs(product - v(row, column) * w(column)), 1e-13);
      }
      EXPECT_NEAR(v.col(row).norm(), 1, 1e-14);
    }
  }
}

TEST(EigenTypes, EighReadsTheNamedTriangleAndWritesColumns) {
  expect_eigenpairs_of_each_triangle<Eigen::ColMajor>();
  expect_eigenpairs_of_each_triangle<Eigen::RowMajor>();
}

}  // namespace
}  // namespace test
