#include "support/oracles/scan_oracle.hpp"

#include <algorithm>
#include <cmath>

namespace test {
namespace {

/// The shift moves only when it must, so that rounding in the rescaling can't add up. exp(200)
/// leaves room in a double.
constexpr Real largest_exponent = 200;

// Double is plenty for judging float, and several times faster than long double.
Real exp_for(Type type, Real x) {
  return is_double(type) ? std::exp(x) : std::exp(static_cast<double>(x));
}
Real log_for(Type type, Real x) {
  return is_double(type) ? std::log(x) : std::log(static_cast<double>(x));
}

template <class Element>
void fill(Row& row, Element element) {
  for (std::size_t i = 0; i < row.size(); ++i) row[i] = element(static_cast<Index>(i));
}

void noise(Row& row, Type /*type*/, Random& random) {
  fill(row, [&](Index) { return random.normal(); });
}

/// Rises or falls around where a kernel's fast path gives up, and where exp leaves a type's range.
Real some_height(Random& random) {
  return random.pick<Real>({3, 8, 12, 15.5, 17, 25, 40, 60, 87, 90, 110, 360, 720, 800, 1e4});
}

}  // namespace

ScanRows::ScanRows(const Dims& shape, const gk::LogcumsumexpOptions& options)
    : reverse_(options.reverse) {
  const Index scanned = options.axis < 0 ? options.axis + shape.size() : options.axis;
  for (int axis = 0; axis < shape.size(); ++axis) {
    (options.flatten || axis == scanned ? length_ : count_) *= shape[axis];
    if (!options.flatten && axis > scanned) stride_ *= shape[axis];
  }
}

void ExactScan::scan(const Row& x, const Row& seed) {
  forward(x);
  backward(x, seed);
  push_forward(x, seed);
}

void ExactScan::forward(const Row& x) {
  prefixes_.resize(x.size());
  Real shift = -inf;
  Sum sum;
  for (std::size_t i = 0; i < x.size(); ++i) {
    Real term = 0;
    if (std::isnan(x[i]) || std::isnan(shift)) {
      shift = nan;
    } else if (x[i] == inf) {
      shift = inf;
    } else if (x[i] != -inf && shift != inf) {
      if (x[i] - shift > largest_exponent) {
        sum.scale(exp_for(type_, shift - x[i]));
        shift = x[i];
      }
      term = exp_for(type_, x[i] - shift);
      sum.add(term);
    }
    prefixes_[i] = {shift, term, sum.value()};
  }
}

Expected ExactScan::y(std::size_t step) const {
  if (exclusive_ && step == 0) return {-inf};
  const Prefix& prefix = prefixes_[exclusive_ ? step - 1 : step];
  if (!std::isfinite(prefix.shift)) return {prefix.shift};
  const Real value = prefix.shift + log_for(type_, prefix.sum);
  return {value, 64 * epsilon(type_) * std::max<Real>(1, std::abs(value))};
}

void ExactScan::backward(const Row& x, const Row& dy) {
  const Real eps = epsilon(type_);
  // The output that sums x[0] to x[i] is y[i + lag].
  const std::size_t lag = exclusive_ ? 1 : 0;
  Real largest_dy = 0;
  for (std::size_t i = 0; i + lag < x.size(); ++i) {
    if (prefixes_[i].shift != -inf) largest_dy = std::max(largest_dy, std::abs(dy[i + lag]));
  }

  dx_.assign(x.size(), {0});
  Sum weighted;
  Real absolute = 0;
  bool reached_by_nan = false;
  Real shift = inf;
  for (std::size_t i = x.size() - std::min(lag, x.size()); i-- > 0;) {
    const Prefix& prefix = prefixes_[i];
    if (prefix.shift == -inf) return;
    reached_by_nan = reached_by_nan || !std::isfinite(prefix.shift) || std::isnan(dy[i + lag]);
    if (reached_by_nan) {
      dx_[i] = {x[i] == -inf ? 0 : nan};
      continue;
    }
    if (prefix.shift != shift) {
      const Real factor = exp_for(type_, prefix.shift - shift);
      weighted.scale(factor);
      absolute *= factor;
      shift = prefix.shift;
    }
    const Real ratio = dy[i + lag] / prefix.sum;
    weighted.add(ratio);
    absolute += std::abs(ratio);
    if (x[i] == -inf) continue;
    dx_[i] = {prefix.term * weighted.value(),
              128 * eps * prefix.term * absolute + eps * eps * largest_dy + underflow(type_)};
  }
}

void ExactScan::push_forward(const Row& x, const Row& tx) {
  const Real eps = epsilon(type_);
  ty_.assign(x.size(), {0});
  Sum weighted;
  Real absolute = 0;
  Real largest_tx = 0;
  Real shift = -inf;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const Prefix& prefix = prefixes_[i];
    if (!std::isfinite(prefix.shift)) {
      if (prefix.shift != -inf) ty_[i] = {nan};
      continue;
    }
    if (prefix.shift != shift) {
      const Real factor = exp_for(type_, shift - prefix.shift);
      weighted.scale(factor);
      absolute *= factor;
      shift = prefix.shift;
    }
    if (x[i] != -inf) {
      weighted.add(tx[i] * prefix.term);
      absolute += std::abs(tx[i]) * prefix.term;
      largest_tx = std::max(largest_tx, std::abs(tx[i]));
    }
    ty_[i] = {weighted.value() / prefix.sum,
              128 * eps * absolute / prefix.sum + eps * eps * largest_tx + underflow(type_)};
  }
}

Expected ExactScan::ty(std::size_t step) const {
  if (!exclusive_) return ty_[step];
  return step == 0 ? Expected{0} : ty_[step - 1];
}

const std::vector<RowFamily>& input_families() {
  static const std::vector<RowFamily> families = {
      {"noise", noise},
      {"wide noise",
       [](Row& row, Type, Random& random) {
         const Real scale = random.pick<Real>({3, 6, 12, 40, 300});
         fill(row, [&](Index) { return scale * random.normal(); });
       }},
      {"far from zero",
       [](Row& row, Type, Random& random) {
         const Real offset = random.pick<Real>({-1e9, -1e3, -100, 90, 200, 1e4, 1e6, 1e15});
         fill(row, [&](Index) { return offset + random.normal(); });
       }},
      {"sums to one",
       [](Row& row, Type, Random&) {
         std::ranges::fill(row, -std::log(static_cast<Real>(row.size())));
       }},
      {"ramp",
       [](Row& row, Type, Random& random) {
         const Real slope = random.pick<Real>({1e-4, 0.003, 0.03, 0.124, 0.49, 1, 3.9, 17, 201});
         const Real sign = random.one_in(4) ? -1 : 1;
         const Index zero_at = random.below(std::ssize(row));
         fill(row, [&](Index i) { return sign * slope * static_cast<Real>(i - zero_at); });
       }},
      {"step up from below zero",
       [](Row& row, Type, Random& random) {
         const Real height = some_height(random);
         const Index edge = random.below(std::ssize(row));
         fill(row, [&](Index i) { return random.normal() - (i < edge ? height : 0); });
       }},
      {"rare spikes",
       [](Row& row, Type type, Random& random) {
         noise(row, type, random);
         for (int spike = 0; spike < 3; ++spike) {
           row.begin()[random.below(std::ssize(row))] = some_height(random);
         }
       }},
      {"terms that each vanish beside the first",
       [](Row& row, Type type, Random&) {
         std::ranges::fill(row, std::log(epsilon(type) / 3));
         row[0] = 0;
       }},
      {"rising sawtooth",
       [](Row& row, Type, Random& random) {
         const Index period = random.pick<Index>({3, 16, 64, 250, 1024});
         const Real height = some_height(random);
         fill(row, [&](Index i) {
           const Index level = i % period + i / period;
           return height * static_cast<Real>(level) / static_cast<Real>(period);
         });
       }},
      {"scattered masks",
       [](Row& row, Type, Random& random) {
         const Index odds = random.pick<Index>({2, 10, 300});
         fill(row, [&](Index) { return random.one_in(odds) ? random.normal() : -inf; });
       }},
      {"a masked or very low start",
       [](Row& row, Type type, Random& random) {
         noise(row, type, random);
         std::fill_n(row.begin(), random.between(1, std::ssize(row)),
                     random.pick<Real>({-inf, -inf, -1e9, -largest(type)}));
       }},
      {"a masked stretch",
       [](Row& row, Type type, Random& random) {
         noise(row, type, random);
         const Index first = random.below(std::ssize(row));
         std::fill_n(row.begin() + first, random.between(1, std::ssize(row) - first), -inf);
       }},
      {"the ends of the range", [](Row& row, Type type, Random& random) {
         const Real most = largest(type);
         fill(row, [&](Index i) {
           return 2 * i < std::ssize(row) ? -most : random.pick<Real>({-most, 0, most / 2, most});
         });
       }}};
  return families;
}

const std::vector<RowFamily>& upstream_families() {
  static const std::vector<RowFamily> families = {
      {"noise", noise},
      {"ones", [](Row& row, Type, Random&) { std::ranges::fill(row, 1); }},
      {"one output",
       [](Row& row, Type, Random& random) {
         std::ranges::fill(row, 0);
         row.begin()[random.one_in(2) ? std::ssize(row) - 1 : random.below(std::ssize(row))] = 1;
       }},
      {"any magnitude",
       [](Row& row, Type type, Random& random) {
         const int reach = info(type).max_exponent / 2;
         fill(row, [&](Index) {
           return std::ldexp(random.normal(), static_cast<int>(random.between(-reach, reach)));
         });
       }},
      {"nearly overflowing",
       [](Row& row, Type type, Random& random) {
         const Real most = largest(type);
         fill(row, [&](Index) { return most * random.uniform(); });
       }},
      {"tiny", [](Row& row, Type type, Random& random) {
         const Real scale = std::pow(smallest_normal(type), 0.6L);
         fill(row, [&](Index) { return scale * random.normal(); });
       }}};
  return families;
}

}  // namespace test
