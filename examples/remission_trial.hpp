#pragma once

// The data of the Cox regressions.
//
// Each relapse adds its patient's score to the log partial likelihood, less the log of the summed
// exp(score) of everyone still in remission: a reverse logcumsumexp.

#include <algorithm>
#include <cstddef>
#include <vector>

struct Patient {
  int weeks;
  bool relapsed;
  /// 1 for the placebo, 0 for the drug 6-MP.
  double placebo;
};

/// Weeks in remission from leukaemia (Freireich et al., Blood 21, 1963), shortest first.
inline std::vector<Patient> remission_trial() {
  std::vector<Patient> patients;
  const auto add = [&](bool relapsed, double placebo, const std::vector<int>& times) {
    for (const int weeks : times) patients.push_back({weeks, relapsed, placebo});
  };
  add(true, 0, {6, 6, 6, 7, 10, 13, 16, 22, 23});
  add(false, 0, {6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34, 35});
  add(true, 1, {1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23});
  std::sort(patients.begin(), patients.end(),
            [](const Patient& left, const Patient& right) { return left.weeks < right.weeks; });
  return patients;
}

/// How many relapses have the risk set that starts at each patient. By Breslow's rule, tied times
/// share that of the first of them.
inline std::vector<double> relapses_by_risk_set(const std::vector<Patient>& patients) {
  std::vector<double> relapses(patients.size());
  for (std::size_t i = 0, first = 0; i < patients.size(); ++i) {
    if (patients[i].weeks != patients[first].weeks) first = i;
    if (patients[i].relapsed) ++relapses[first];
  }
  return relapses;
}
