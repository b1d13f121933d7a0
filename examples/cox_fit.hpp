#pragma once

// Cox regression on a remission trial by gradient ascent, on any context.

#include <cstddef>
#include <vector>

#include "recipes/cox.hpp"
#include "remission_trial.hpp"
#include "report.hpp"

struct CoxFit {
  double beta = 0;
  double log_likelihood = 0;
};

template <class Context>
CoxFit fit_cox_model(Context& ctx) {
  const std::vector<Patient> patients = remission_trial();
  const std::size_t count = patients.size();
  std::vector<double> scores(count);
  CoxFit fit;
  for (int step = 0; step < 200; ++step) {
    for (std::size_t i = 0; i < count; ++i) scores[i] = fit.beta * patients[i].placebo;
    const LogLikelihood likelihood = cox_log_likelihood(ctx, patients, scores);
    double slope = 0;
    for (std::size_t i = 0; i < count; ++i) slope += likelihood.d_scores[i] * patients[i].placebo;
    fit.log_likelihood = likelihood.value;
    fit.beta += 0.1 * slope;
  }
  return fit;
}

inline bool report(const CoxFit& fit) {
  print_heading("Cox regression on a leukaemia remission trial");
  const bool beta_agrees = report("beta", fit.beta, 1.509191, 6);
  return report("log partial likelihood", fit.log_likelihood, -86.379622, 6) && beta_agrees;
}
