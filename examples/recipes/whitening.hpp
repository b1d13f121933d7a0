#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <vector>

#include "common.hpp"

inline void whiten(gk::CpuContext& ctx, std::vector<Points>& sets, double ridge) {
  std::vector<Eigen::Matrix3d> covariances(sets.size()), whiteners(sets.size());
  for (std::size_t i = 0; i < sets.size(); ++i) {
    covariances[i] = covariance(sets[i], sets[i]) + ridge * Eigen::Matrix3d::Identity();
  }
  gk::matrix_function(ctx, as_batch(covariances), as_batch(whiteners), gk::fn::InvSqrt{});
  for (std::size_t i = 0; i < sets.size(); ++i) sets[i] = whiteners[i] * centred(sets[i]);
}
