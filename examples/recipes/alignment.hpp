#pragma once

#include <Eigen/Core>
#include <Eigen/Geometry>
#include <cstddef>
#include <utility>
#include <vector>

#include "common.hpp"

/// The symmetric N for which q^T N q = sum(R * c), where R is the rotation of a unit quaternion q.
inline Eigen::Matrix4d horn_matrix(const Eigen::Matrix3d& c) {
  const Eigen::Vector3d skew(c(2, 1) - c(1, 2), c(0, 2) - c(2, 0), c(1, 0) - c(0, 1));
  Eigen::Matrix4d n;
  n << c.trace(), skew.transpose(), skew,
      c + c.transpose() - c.trace() * Eigen::Matrix3d::Identity();
  return n;
}

struct Alignment {
  std::vector<Eigen::Matrix3d> rotations;
  std::vector<Eigen::Vector4d> w;  // eigh's results, which the gradient needs
  std::vector<Eigen::Matrix4d> v;
};

inline Alignment align(gk::CpuContext& ctx, const std::vector<Eigen::Matrix3d>& covariances) {
  const std::size_t count = covariances.size();
  std::vector<Eigen::Matrix4d> n(count), v(count);
  std::vector<Eigen::Vector4d> w(count);
  for (std::size_t i = 0; i < count; ++i) n[i] = horn_matrix(covariances[i]);
  gk::eigh(ctx, as_batch(n), as_batch(w), as_batch(v));

  std::vector<Eigen::Matrix3d> rotations(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Eigen::Vector4d q = v[i].col(3);  // of the largest eigenvalue
    rotations[i] = Eigen::Quaterniond(q(0), q(1), q(2), q(3)).toRotationMatrix();
  }
  return {std::move(rotations), std::move(w), std::move(v)};
}

/// The gradient for c, from a symmetric gradient for horn_matrix(c).
inline Eigen::Matrix3d horn_matrix_grad(const Eigen::Matrix4d& dn) {
  const Eigen::Matrix3d corner = dn.bottomRightCorner<3, 3>();
  const Eigen::Matrix3d skew{
      {0, -dn(3, 0), dn(2, 0)}, {dn(3, 0), 0, -dn(1, 0)}, {-dn(2, 0), dn(1, 0), 0}};
  return (dn(0, 0) - corner.trace()) * Eigen::Matrix3d::Identity() + 2 * (corner + skew);
}

inline std::vector<Eigen::Matrix3d> align_grad(gk::CpuContext& ctx, const Alignment& alignment,
                                               const std::vector<Eigen::Matrix3d>& d_rotations) {
  const std::size_t count = d_rotations.size();
  const std::vector<Eigen::Vector4d> dw(count, Eigen::Vector4d::Zero());
  std::vector<Eigen::Matrix4d> dv(count, Eigen::Matrix4d::Zero()), dn(count);
  for (std::size_t i = 0; i < count; ++i) {
    // sum(R * dR) is q^T horn_matrix(dR) q.
    dv[i].col(3) = 2 * horn_matrix(d_rotations[i]) * alignment.v[i].col(3);
  }
  gk::eigh_grad(ctx, as_batch(alignment.w), as_batch(alignment.v), as_batch(dw), as_batch(dv),
                as_batch(dn));

  std::vector<Eigen::Matrix3d> d_covariances(count);
  for (std::size_t i = 0; i < count; ++i) d_covariances[i] = horn_matrix_grad(dn[i]);
  return d_covariances;
}
