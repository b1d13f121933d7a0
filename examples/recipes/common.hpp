#pragma once

// What the recipes on points share. docs/recipes.md shows every recipe.

#include <Eigen/Core>
#include <gradkern/gradkern.hpp>
#include <vector>

namespace gk = gradkern;

/// One point in each column.
using Points = Eigen::Matrix3Xd;

inline Eigen::Vector3d centroid(const Points& points) { return points.rowwise().mean(); }
inline Points centred(const Points& points) { return points.colwise() - centroid(points); }

inline Eigen::Matrix3d covariance(const Points& a, const Points& b) {
  return centred(a) * centred(b).transpose() / static_cast<double>(a.cols());
}

/// Sees a std::vector of Eigen's fixed-size square matrices as one batch [count, n, n], or one of
/// its fixed-size vectors as [count, n]. Nothing is copied.
template <class Vector>
auto as_batch(Vector& batch) {
  using Matrix = typename Vector::value_type;
  constexpr int n = Matrix::RowsAtCompileTime;
  auto* data = batch.empty() ? nullptr : batch[0].data();
  if (Matrix::IsVectorAtCompileTime) return gk::TensorView(data, {batch.size(), n});
  return gk::TensorView(data, {batch.size(), n, n}, {n * n, 1, n});  // each is stored by columns
}
