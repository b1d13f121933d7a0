#include "support/inputs/types.hpp"

#include <algorithm>
#include <cmath>

namespace test {

const TypeInfo& info(Type type) {
  static constexpr TypeInfo table[] = {{"float16", 2, 2, Type::float16, 11, -13, 16},
                                       {"bfloat16", 2, 2, Type::bfloat16, 8, -125, 128},
                                       {"float32", 4, 4, Type::float32, 24, -125, 128},
                                       {"float64", 8, 8, Type::float64, 53, -1021, 1024},
                                       {"complex64", 8, 4, Type::float32, 24, -125, 128},
                                       {"complex128", 16, 8, Type::float64, 53, -1021, 1024},
                                       {"uint8", 1, 1, Type::uint8},
                                       {"int32", 4, 4, Type::int32},
                                       {"packed8", 8, 1, Type::packed8},
                                       {"aligned16", 16, 16, Type::aligned16}};
  return table[static_cast<int>(type)];
}

Real largest(Type type) {
  return std::ldexp(1 - std::ldexp(1.0L, -info(type).digits), info(type).max_exponent);
}

Real smallest_normal(Type type) { return std::ldexp(0.5L, info(type).min_exponent); }

Real ulp(Type type, Real magnitude) {
  const int exponent = std::max(std::ilogb(magnitude), info(type).min_exponent - 1);
  return std::ldexp(1.0L, exponent + 1 - info(type).digits);
}

Real smallest_kept(Type type) {
  const bool flushes = as_computed(std::numeric_limits<float>::denorm_min()) == 0;
  return flushes ? smallest_normal(type) : ulp(type, 0);
}

std::array<Real, 2> extreme_scales(Type type) {
  const Real margin = smallest_kept(type) == smallest_normal(type) ? epsilon(type) : 1;
  return {largest(type) / 4 * margin, smallest_normal(type) / epsilon(type) / margin};
}

bool within(Type type, Real got, Real exact, Real bound) {
  if (std::isnan(exact)) return std::isnan(got);
  if (std::isinf(exact)) return got == exact;
  const Real error = std::abs(got - exact);
  if (error <= bound) return true;
  const Real reach = std::abs(exact) + bound;
  if (std::isinf(got)) {
    const Real overflow = largest(type) + ulp(type, largest(type)) / 2;
    return (got > 0 ? exact + bound : bound - exact) >= overflow;
  }
  return is_half(type) && error <= bound + ulp(type, reach) / 2;
}

}  // namespace test
