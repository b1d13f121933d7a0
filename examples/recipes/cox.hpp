#pragma once

#include <cstddef>
#include <gradkern/ops/logcumsumexp.hpp>
#include <vector>

#include "../remission_trial.hpp"

namespace gk = gradkern;

struct LogLikelihood {
  double value = 0;
  std::vector<double> d_scores;
};

/// `patients` are sorted by time, shortest first. A score is the log of a relative hazard.
template <class Context>
LogLikelihood cox_log_likelihood(Context& ctx, const std::vector<Patient>& patients,
                                 const std::vector<double>& scores) {
  const std::size_t count = patients.size();
  const std::vector<double> relapses = relapses_by_risk_set(patients);
  gk::Tensor<double, Context> x(ctx, {count}), dy(ctx, {count}), dx(ctx, {count});
  x.copy_from_host(scores);
  dy.copy_from_host(relapses);
  const std::vector<double> log_risk = gk::logcumsumexp(ctx, x, {.reverse = true}).to_host();
  gk::logcumsumexp_grad(ctx, x, dy, dx, {.reverse = true});
  const std::vector<double> expected_relapses = dx.to_host();

  LogLikelihood likelihood;
  for (std::size_t i = 0; i < count; ++i) {
    const double observed = patients[i].relapsed ? 1 : 0;
    likelihood.value += observed * scores[i] - relapses[i] * log_risk[i];
    likelihood.d_scores.push_back(observed - expected_relapses[i]);
  }
  return likelihood;
}
