#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <vector>

#include "common.hpp"

inline std::vector<Eigen::Vector3d> surface_normals(gk::CpuContext& ctx,
                                                    const std::vector<Points>& neighbourhoods,
                                                    const Eigen::Vector3d& viewpoint) {
  const std::size_t count = neighbourhoods.size();
  std::vector<Eigen::Matrix3d> covariances(count), axes(count);
  std::vector<Eigen::Vector3d> variances(count), normals(count);
  for (std::size_t i = 0; i < count; ++i) {
    covariances[i] = covariance(neighbourhoods[i], neighbourhoods[i]);
  }
  gk::eigh(ctx, as_batch(covariances), as_batch(variances), as_batch(axes));
  for (std::size_t i = 0; i < count; ++i) {
    normals[i] = axes[i].col(0);  // the variances ascend
    if (normals[i].dot(viewpoint - centroid(neighbourhoods[i])) < 0) normals[i] *= -1;
  }
  return normals;
}
