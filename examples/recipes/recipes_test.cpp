// Checks each recipe against an answer that doesn't come from gradkern.

#include <gtest/gtest.h>

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <random>
#include <vector>

#include "alignment.hpp"
#include "common.hpp"
#include "cox.hpp"
#include "normals.hpp"
#include "tape.hpp"
#include "whitening.hpp"

namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

constexpr std::size_t batch_size = 21;  // fills whole SIMD packs, and part of another
/// Far above the rounding of these well-conditioned problems, and far below any wrong formula.
constexpr double rounding = 1e-11;
/// Central differences with this step are off by about 1e-9, from truncation and rounding together.
constexpr double step = 1e-5;
constexpr double difference_error = 1e-7;

template <class Function>
double slope_at_zero(Function function) {
  return (function(step) - function(-step)) / (2 * step);
}

class Recipes : public testing::Test {
 protected:
  double random_number() { return std::normal_distribution<double>()(engine_); }

  Points random_points(int count) {
    Points points(3, count);
    std::generate_n(points.data(), points.size(), [&] { return random_number(); });
    return points;
  }

  Vector3d random_vector() { return random_points(1); }
  Matrix3d random_matrix() { return random_points(3); }

  Matrix3d random_rotation() {
    const Vector3d axis = random_vector().normalized();
    return Eigen::AngleAxisd(3 * random_number(), axis).toRotationMatrix();
  }

  gk::CpuContext ctx{2};

 private:
  std::mt19937 engine_{1};
};

TEST_F(Recipes, WhiteningUndoesASymmetricMixing) {
  // The corners of an octahedron, scaled to unit covariance.
  Points white(3, 6);
  white << std::sqrt(3.0) * Matrix3d::Identity(), -std::sqrt(3.0) * Matrix3d::Identity();
  std::vector<Points> expected, sets;
  for (std::size_t i = 0; i < batch_size; ++i) {
    const Matrix3d factor = random_matrix();
    const Matrix3d mixing = factor * factor.transpose() + Matrix3d::Identity();
    expected.emplace_back(random_rotation() * white);
    sets.emplace_back((mixing * expected[i]).colwise() + random_vector());
  }
  whiten(ctx, sets, 0);
  for (std::size_t i = 0; i < batch_size; ++i) EXPECT_LT((sets[i] - expected[i]).norm(), rounding);
}

TEST_F(Recipes, WhiteningWithARidgeTakesPointsOnALine) {
  const Vector3d direction = random_vector().normalized();
  Points line(3, 2);
  line << direction, -direction;
  std::vector<Points> sets{line};
  whiten(ctx, sets, 0.01);
  EXPECT_LT((sets[0] - line / std::sqrt(1.01)).norm(), rounding);
}

TEST_F(Recipes, NormalsOfPlanesFaceTheViewpoint) {
  const Vector3d viewpoint = random_vector();
  std::vector<Points> patches;
  std::vector<Vector3d> expected;
  for (std::size_t i = 0; i < batch_size; ++i) {
    // In its own frame, a patch is in the plane z = -5 and the viewpoint is the origin.
    const Matrix3d frame = random_rotation();
    Points patch = random_points(12);
    patch.row(2).setConstant(-5);
    patches.emplace_back((frame * patch).colwise() + viewpoint);
    expected.emplace_back(frame.col(2));
  }
  const std::vector<Vector3d> normals = surface_normals(ctx, patches, viewpoint);
  for (std::size_t i = 0; i < batch_size; ++i) {
    EXPECT_LT((normals[i] - expected[i]).norm(), rounding);
  }
  EXPECT_TRUE(surface_normals(ctx, {}, viewpoint).empty());
}

/// Kabsch's rotation, from the SVD.
Matrix3d nearest_rotation(const Matrix3d& c) {
  const Eigen::JacobiSVD<Matrix3d> svd(c, Eigen::ComputeFullU | Eigen::ComputeFullV);
  Matrix3d u = svd.matrixU();
  u.col(2) *= (u * svd.matrixV()).determinant();
  return u * svd.matrixV().transpose();
}

TEST_F(Recipes, AlignmentRecoversARigidMotion) {
  const Points source = random_points(10);
  const Matrix3d rotation = random_rotation();
  const Points target = (rotation * source).colwise() + random_vector();

  const Alignment alignment = align(ctx, {covariance(target, source)});
  const Points moved = (alignment.rotations[0] * centred(source)).colwise() + centroid(target);

  EXPECT_LT((alignment.rotations[0] - rotation).norm(), rounding);
  EXPECT_LT((moved - target).norm(), rounding);
}

TEST_F(Recipes, AlignmentAndItsGradientAgreeWithTheSvd) {
  // Equal singular values, points in a plane, and a best fit that would be a reflection.
  std::vector<Matrix3d> covariances{Matrix3d::Identity(), random_rotation(),
                                    random_rotation() * Vector3d(2, 1, 0).asDiagonal(),
                                    random_rotation() * Vector3d(3, 2, -1).asDiagonal()};
  while (covariances.size() < batch_size) covariances.push_back(random_matrix());
  std::vector<Matrix3d> d_rotations(batch_size);
  for (Matrix3d& d_rotation : d_rotations) d_rotation = random_matrix();

  const Alignment alignment = align(ctx, covariances);
  const std::vector<Matrix3d> gradients = align_grad(ctx, alignment, d_rotations);

  for (std::size_t i = 0; i < batch_size; ++i) {
    EXPECT_LT((alignment.rotations[i] - nearest_rotation(covariances[i])).norm(), rounding) << i;
    for (int entry = 0; entry < 9; ++entry) {
      const double slope = slope_at_zero([&](double distance) {
        Matrix3d c = covariances[i];
        c(entry) += distance;
        return nearest_rotation(c).cwiseProduct(d_rotations[i]).sum();
      });
      EXPECT_NEAR(gradients[i](entry), slope, difference_error * (1 + std::abs(slope))) << i;
    }
  }
}

TEST_F(Recipes, AlignmentOfPointsOnALineHasNoGradient) {
  const Alignment alignment = align(ctx, {Vector3d(1, 0, 0).asDiagonal()});
  EXPECT_LT((alignment.rotations[0].col(0) - Vector3d(1, 0, 0)).norm(), rounding);
  EXPECT_TRUE(align_grad(ctx, alignment, {random_matrix()})[0].hasNaN());
}

/// Each relapse against everyone whose time is no shorter.
double breslow_by_definition(const std::vector<Patient>& patients,
                             const std::vector<double>& scores) {
  double sum = 0;
  for (std::size_t i = 0; i < patients.size(); ++i) {
    double risk = 0;
    for (std::size_t j = 0; j < patients.size(); ++j) {
      if (patients[j].weeks >= patients[i].weeks) risk += std::exp(scores[j]);
    }
    if (patients[i].relapsed) sum += scores[i] - std::log(risk);
  }
  return sum;
}

// The demo checks the published fit, which it finds through this recipe.
TEST_F(Recipes, CoxLikelihoodAndItsGradientAgreeWithTheDefinition) {
  const std::vector<Patient> patients = remission_trial();
  std::vector<double> scores(patients.size());
  for (double& score : scores) score = random_number();

  const LogLikelihood likelihood = cox_log_likelihood(ctx, patients, scores);

  EXPECT_NEAR(likelihood.value, breslow_by_definition(patients, scores), rounding);
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const double slope = slope_at_zero([&](double distance) {
      std::vector<double> moved = scores;
      moved[i] += distance;
      return breslow_by_definition(patients, moved);
    });
    EXPECT_NEAR(likelihood.d_scores[i], slope, difference_error) << i;
  }
}

TEST_F(Recipes, TapeDifferentiatesAtARepeatedEigenvalue) {
  Tape tape(ctx);
  Variable& a = tape.variable({2, 2, 2});  // a batch of two matrices
  a.value.elements << 2, 1, 1, 2, 4, 0, 0, 4;
  Variable& log_a = tape.matrix_function(a, gk::fn::Log{});
  Variable& loss = tape.mean(tape.multiply(log_a, log_a));
  tape.backward(loss);  // a.gradient is now log(A) A^-1 / 4

  // The eigenvalues are 1 and 3, and then 4 twice.
  const double log3 = std::log(3.0);
  const double log4 = std::log(4.0);
  Eigen::ArrayXd expected(8);
  expected << log3 / 24, log3 / 24, log3 / 24, log3 / 24, log4 / 16, 0, 0, log4 / 16;
  EXPECT_NEAR(loss.value.elements(0), (log3 * log3 + 2 * log4 * log4) / 8, rounding);
  EXPECT_LT((a.gradient.elements - expected).matrix().norm(), rounding);
}

TEST_F(Recipes, TapeAddsTheGradientsOfAVariableThatIsUsedTwice) {
  const Matrix3d factor = random_matrix();
  const Matrix3d matrix = factor * factor.transpose() + Matrix3d::Identity();
  Tape tape(ctx);
  Variable& a = tape.variable({3, 3});
  a.value.elements = matrix.reshaped();
  Variable& left = tape.matrix_function(a, gk::fn::InvSqrt{});
  Variable& right = tape.matrix_function(a, gk::fn::InvSqrt{});
  Variable& squares = tape.multiply(left, right);
  tape.backward(tape.multiply(tape.mean(squares), tape.mean(squares)));

  // The loss is (trace(A^-1) / 9)^2.
  const Matrix3d inverse = matrix.inverse();
  const Matrix3d expected = -2 * inverse.trace() * inverse * inverse / 81;
  EXPECT_LT((a.gradient.elements.matrix() - expected.reshaped()).norm(), rounding);
}

}  // namespace
