#pragma once

// Cox regression on a remission trial by gradient ascent, on any context.

#include <cstddef>
#include <gradkern/ops/logcumsumexp.hpp>
#include <vector>

#include "remission_trial.hpp"
#include "report.hpp"

struct CoxFit {
  double beta = 0;
  double log_likelihood = 0;
};

template <class Context>
CoxFit fit_cox_model(Context& ctx) {
  using Tensor = gradkern::Tensor<double, Context>;
  const std::vector<Patient> patients = remission_trial();
  const std::size_t count = patients.size();
  const std::vector<double> relapses = relapses_by_risk_set(patients);

  Tensor x(ctx, {count});
  Tensor dy(ctx, {count});
  Tensor dx(ctx, {count});
  dy.copy_from_host(relapses);
  std::vector<double> score(count);
  CoxFit fit;
  for (int step = 0; step < 200; ++step) {
    for (std::size_t i = 0; i < count; ++i) score[i] = fit.beta * patients[i].placebo;
    x.copy_from_host(score);
    const std::vector<double> log_risk =
        gradkern::logcumsumexp(ctx, x, {.reverse = true}).to_host();
    gradkern::logcumsumexp_grad(ctx, x, dy, dx, {.reverse = true});
    const std::vector<double> expected_relapses = dx.to_host();

    fit.log_likelihood = 0;
    double slope = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double observed = patients[i].relapsed ? 1 : 0;
      fit.log_likelihood += observed * score[i] - relapses[i] * log_risk[i];
      slope += (observed - expected_relapses[i]) * patients[i].placebo;
    }
    fit.beta += 0.1 * slope;
  }
  return fit;
}

inline bool report(const CoxFit& fit) {
  print_heading("Cox regression on a leukaemia remission trial");
  const bool beta_agrees = report("beta", fit.beta, 1.509191, 6);
  return report("log partial likelihood", fit.log_likelihood, -86.379622, 6) && beta_agrees;
}
