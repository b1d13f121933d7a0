// The vector unit's floating-point arithmetic.

#include <cmath>

#include "amd/wave.hpp"

namespace emulator::amd {
namespace {

/// The bit that v_cmp_class tests: two for NaN, and then from -infinity up to +infinity.
template <class T>
u32 class_of(T x) {
  constexpr int quiet_bit = std::numeric_limits<T>::digits - 2;
  if (std::isnan(x)) return std::bit_cast<Bits<T>>(x) >> quiet_bit & 1;
  const u32 size = x == 0 ? 0 : std::isinf(x) ? 3 : std::isnormal(x) ? 2 : 1;
  return std::signbit(x) ? 5 - size : 6 + size;
}

template <class T>
void add_comparisons(InstructionSet& set, const std::string& type) {
  add_ordered_comparisons<T>(set, type);
  add_comparison(set, "nlt_" + type, [](T a, T b) { return !(a < b); });
  add_comparison(set, "nle_" + type, [](T a, T b) { return !(a <= b); });
  add_comparison(set, "ngt_" + type, [](T a, T b) { return !(a > b); });
  add_comparison(set, "nge_" + type, [](T a, T b) { return !(a >= b); });
  add_comparison(set, "lg_" + type, [](T a, T b) { return std::islessgreater(a, b); });
  add_comparison(set, "nlg_" + type, [](T a, T b) { return !std::islessgreater(a, b); });
  add_comparison(set, "o_" + type, [](T a, T b) { return !std::isunordered(a, b); });
  add_comparison(set, "u_" + type, [](T a, T b) { return std::isunordered(a, b); });
  add_comparison(set, "class_" + type, [](T a, u32 b) { return (b >> class_of(a) & 1) != 0; });
}

/// The compiler's division is a fixed sequence that rounds correctly. Its steps that scale do
/// nothing here, and its last step, which has both operands, gives the quotient.
template <class T>
void add_division(InstructionSet& set, const std::string& type) {
  set["v_div_scale_" + type] = [](Wave& wave, const Instruction& instruction) {
    wave.for_each_half([&](u32 half) {
      wave.write(instruction.operands[0], half, wave.read<T>(instruction.operands[2], half));
    });
    wave.write_scalar(instruction.operands[1], 0);
  };
  set["v_div_fmas_" + type] = set["v_fma_" + type];
  set["v_div_fixup_" + type] =
      lanewise([](T, T divisor, T dividend) { return dividend / divisor; });
}

template <class T>
void add_type(InstructionSet& set, const std::string& type) {
  set["v_add_" + type] = lanewise([](T a, T b) { return a + b; });
  set["v_sub_" + type] = lanewise([](T a, T b) { return a - b; });
  set["v_subrev_" + type] = lanewise([](T a, T b) { return b - a; });
  set["v_mul_" + type] = lanewise([](T a, T b) { return a * b; });
  // They differ only in where a constant or the result stands among the sources.
  for (const std::string name : {"v_fma_", "v_fmac_", "v_fmaak_", "v_fmamk_"}) {
    set[name + type] = lanewise([](T a, T b, T c) { return std::fma(a, b, c); });
  }
  set["v_min_" + type] = lanewise([](T a, T b) { return minimum(a, b); });
  set["v_max_" + type] = lanewise([](T a, T b) { return maximum(a, b); });
  set["v_min3_" + type] = lanewise([](T a, T b, T c) { return minimum(minimum(a, b), c); });
  set["v_max3_" + type] = lanewise([](T a, T b, T c) { return maximum(maximum(a, b), c); });
  set["v_trunc_" + type] = lanewise([](T a) { return std::trunc(a); });
  set["v_floor_" + type] = lanewise([](T a) { return std::floor(a); });
  set["v_rndne_" + type] = lanewise([](T a) { return std::nearbyint(a); });
  set["v_ldexp_" + type] = lanewise([](T a, i32 b) { return std::ldexp(a, b); });
  set["v_frexp_mant_" + type] = lanewise([](T a) {
    int exponent = 0;
    return std::frexp(a, &exponent);
  });
  set["v_frexp_exp_i32_" + type] =
      lanewise([](T a) { return std::isfinite(a) && a != 0 ? std::ilogb(a) + 1 : 0; });
  set["v_cvt_" + type + "_i32"] = lanewise([](i32 a) { return static_cast<T>(a); });
  set["v_cvt_" + type + "_u32"] = lanewise([](u32 a) { return static_cast<T>(a); });
  set["v_cvt_i32_" + type] = lanewise([](T a) { return to_integer<i32>(a); });
  set["v_cvt_u32_" + type] = lanewise([](T a) { return to_integer<u32>(a); });
  add_comparisons<T>(set, type);
  add_division<T>(set, type);
}

/// Good to one ulp, and without subnormals.
template <class Function>
Handler approximate(Function /*exact*/) {
  return lanewise(
      [](f32 a) { return flush_subnormal(within_an_ulp(Function{}(flush_subnormal(a)))); });
}

void add_approximations(InstructionSet& set) {
  set["v_rcp_f32"] = approximate([](f64 a) { return 1 / a; });
  set["v_sqrt_f32"] = approximate([](f64 a) { return std::sqrt(a); });
  set["v_rsq_f32"] = approximate([](f64 a) { return 1 / std::sqrt(a); });
  set["v_exp_f32"] = approximate([](f64 a) { return std::exp2(a); });
  set["v_log_f32"] = approximate([](f64 a) { return std::log2(a); });
  // Integer division starts from this one, and counts on more than its documented accuracy.
  set["v_rcp_iflag_f32"] = lanewise([](f32 a) { return 1 / a; });

  // These are good to 2^29 ulp.
  static constexpr int good_bits = 23;
  set["v_rcp_f64"] = lanewise([](f64 a) { return with_bits(good_bits, 1 / a); });
  set["v_sqrt_f64"] = lanewise([](f64 a) { return with_bits(good_bits, std::sqrt(a)); });
  set["v_rsq_f64"] = lanewise([](f64 a) { return with_bits(good_bits, 1 / std::sqrt(a)); });
}

/// One float of a source that is a pair of them. A constant has 0 above it.
Operand half_of(Operand pair, bool upper, bool negated) {
  const bool in_registers =
      pair.kind == Operand::Kind::scalar || pair.kind == Operand::Kind::vector;
  if (upper && !in_registers) pair = {};
  pair.number += upper ? 1 : 0;
  pair.count = 1;
  pair.negated = negated;
  return pair;
}

/// A pair of results. `Low` and `High` are their meanings, and `Flags` says whether the second has
/// flags of its own.
template <u32 Flags = 1, class Low, class High>
Handler packed(Low /*meaning*/, High /*meaning*/) {
  return [](Wave& wave, const Instruction& instruction) {
    if (instruction.clamp) fault("unknown use of clamp");
    wave.for_each_half([&](u32 half) {
      const auto compute = [&](auto meaning, u32 flags) {
        return apply_lanewise(meaning, [&](auto, std::size_t index) {
          return wave.read<f32>(half_of(instruction.operands[1 + index],
                                        (instruction.upper_halves[flags] >> index & 1) != 0,
                                        (instruction.negations[flags] >> index & 1) != 0),
                                half);
        });
      };
      const Lanes<f32> low = compute(Low{}, 0);
      const Lanes<f32> high = compute(High{}, Flags);
      wave.write(instruction.operands[0], half, low);
      wave.write(half_of(instruction.operands[0], true, false), half, high);
    });
  };
}

template <class Operation>
Handler packed(Operation meaning) {
  return packed(meaning, meaning);
}

}  // namespace

void add_float_instructions(InstructionSet& set) {
  add_type<f32>(set, "f32");
  add_type<f64>(set, "f64");
  add_approximations(set);
  set["v_cvt_f64_f32"] = lanewise([](f32 a) { return f64{a}; });
  set["v_cvt_f32_f64"] = lanewise([](f64 a) { return static_cast<f32>(a); });
  // Rounds twice, and has no subnormals.
  set["v_mac_f32"] = set["v_madmk_f32"] = lanewise([](f32 a, f32 b, f32 c) {
    const f32 product = flush_subnormal(flush_subnormal(a) * flush_subnormal(b));
    return flush_subnormal(product + flush_subnormal(c));
  });

  set["v_pk_add_f32"] = packed([](f32 a, f32 b) { return a + b; });
  set["v_pk_mul_f32"] = packed([](f32 a, f32 b) { return a * b; });
  set["v_pk_fma_f32"] = packed([](f32 a, f32 b, f32 c) { return std::fma(a, b, c); });
  set["v_pk_mov_b32"] = packed<0>([](f32 a) { return a; }, [](f32, f32 b) { return b; });
}

}  // namespace emulator::amd
