// Composes logcumsumexp's Hessian-vector product from its two derivatives, and fits a Cox model
// with it by Newton's method. Exits with 1 if an answer is off.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <gradkern/gradkern.hpp>
#include <numeric>
#include <vector>

#include "remission_trial.hpp"
#include "report.hpp"

namespace gk = gradkern;

namespace {

using Vector = std::vector<double>;

constexpr gk::LogcumsumexpOptions risk_sets{.reverse = true};

/// The gradient of sum(dy * logcumsumexp(x)).
Vector gradient(gk::CpuContext& ctx, const Vector& x, const Vector& dy) {
  Vector dx(x.size());
  gk::logcumsumexp_grad(ctx, x, dy, dx, risk_sets);
  return dx;
}

/// The Hessian of that sum, times t. Along t, each weight exp(x[i] - y[j]) of the gradient changes
/// by t[i] - ty[j] times itself.
Vector hessian_times(gk::CpuContext& ctx, const Vector& x, const Vector& dy, const Vector& t) {
  Vector dy_ty(x.size());
  gk::logcumsumexp_jvp(ctx, x, t, dy_ty, risk_sets);
  for (std::size_t j = 0; j < x.size(); ++j) dy_ty[j] *= dy[j];
  const Vector through_y = gradient(ctx, x, dy_ty);
  Vector product = gradient(ctx, x, dy);
  for (std::size_t i = 0; i < x.size(); ++i) product[i] = t[i] * product[i] - through_y[i];
  return product;
}

bool agrees_with_finite_differences(gk::CpuContext& ctx, const Vector& dy) {
  constexpr double step = 1e-5;       // balances truncation against rounding,
  constexpr double tolerance = 1e-8;  // which are both about 1e-10
  const auto point = [&](double distance) {
    Vector x(dy.size());
    for (std::size_t i = 0; i < x.size(); ++i) {
      const auto angle = static_cast<double>(i);
      x[i] = 2 * std::sin(angle) + distance * std::cos(3 * angle);
    }
    return x;
  };
  const Vector x = point(0);
  Vector t = point(1);
  for (std::size_t i = 0; i < x.size(); ++i) t[i] -= x[i];

  const Vector product = hessian_times(ctx, x, dy, t);
  const Vector ahead = gradient(ctx, point(step), dy);
  const Vector behind = gradient(ctx, point(-step), dy);
  bool agrees = true;
  for (std::size_t i = 0; i < x.size(); ++i) {
    agrees = agrees && std::abs(product[i] - (ahead[i] - behind[i]) / (2 * step)) <= tolerance;
  }
  std::printf("The Hessian-vector product %s finite differences of the gradient.\n\n",
              agrees ? "agrees with" : "DIFFERS from");
  return agrees;
}

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

bool cox_regression(gk::CpuContext& ctx, const std::vector<Patient>& patients,
                    const Vector& relapses) {
  Vector placebo;
  double placebo_relapses = 0;
  for (const Patient& patient : patients) {
    placebo.push_back(patient.placebo);
    if (patient.relapsed) placebo_relapses += patient.placebo;
  }

  double beta = 0;
  // Minus the second derivative of the log partial likelihood.
  double information = 0;
  Vector score(patients.size());
  for (int step = 0; step < 5; ++step) {
    std::ranges::transform(placebo, score.begin(), [&](double z) { return beta * z; });
    const double slope = placebo_relapses - dot(placebo, gradient(ctx, score, relapses));
    information = dot(placebo, hessian_times(ctx, score, relapses, placebo));
    beta += slope / information;
  }

  print_heading("Cox regression on a leukaemia remission trial, in five Newton steps");
  const bool beta_agrees = report("beta", beta, 1.509191, 6);
  return report("its standard error", 1 / std::sqrt(information), 0.409564, 6) && beta_agrees;
}

}  // namespace

int main() {
  gk::CpuContext ctx;
  const std::vector<Patient> patients = remission_trial();
  const Vector relapses = relapses_by_risk_set(patients);
  const bool product_agrees = agrees_with_finite_differences(ctx, relapses);
  return cox_regression(ctx, patients, relapses) && product_agrees ? 0 : 1;
}
