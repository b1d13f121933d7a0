// Floating-point arithmetic and conversions.

#include <Eigen/Core>
#include <cmath>

#include "nvidia/warp.hpp"

namespace emulator::nvidia {
namespace {

template <class T>
void add_unordered_comparisons(InstructionSet& set, const std::string& type) {
  set["setp.equ" + type] = lanewise([](T a, T b) { return !(a < b || a > b); });
  set["setp.neu" + type] = lanewise([](T a, T b) { return a != b; });
  set["setp.ltu" + type] = lanewise([](T a, T b) { return !(a >= b); });
  set["setp.leu" + type] = lanewise([](T a, T b) { return !(a > b); });
  set["setp.gtu" + type] = lanewise([](T a, T b) { return !(a <= b); });
  set["setp.geu" + type] = lanewise([](T a, T b) { return !(a < b); });
  set["setp.nan" + type] = lanewise([](T a, T b) { return std::isunordered(a, b); });
  set["setp.num" + type] = lanewise([](T a, T b) { return !std::isunordered(a, b); });
}

template <class T>
void add_type(InstructionSet& set, const std::string& type) {
  add_common<T>(set, type);
  add_unordered_comparisons<T>(set, type);
  set["mul" + type] = lanewise([](T a, T b) { return a * b; });
  set["fma" + type] = lanewise([](T a, T b, T c) { return std::fma(a, b, c); });
  set["div" + type] = lanewise([](T a, T b) { return a / b; });
  set["rcp" + type] = lanewise([](T a) { return 1 / a; });
  set["sqrt" + type] = lanewise([](T a) { return std::sqrt(a); });
  set["abs" + type] = lanewise([](T a) { return std::abs(a); });
  set["copysign" + type] = lanewise([](T sign, T size) { return std::copysign(size, sign); });

  set["cvt.rni" + type + type] = lanewise([](T a) { return std::nearbyint(a); });
  set["cvt.rzi" + type + type] = lanewise([](T a) { return std::trunc(a); });
  set["cvt.rmi" + type + type] = lanewise([](T a) { return std::floor(a); });
  set["cvt.sat" + type + type] = lanewise([](T a) { return saturate(a); });
  set["cvt.rzi.s32" + type] = lanewise([](T a) { return to_integer<i32>(a); });
  set["cvt" + type + ".s32"] = lanewise([](i32 a) { return static_cast<T>(a); });
  set["cvt" + type + ".u32"] = lanewise([](u32 a) { return static_cast<T>(a); });
  set["cvt" + type + ".f32"] = lanewise([](f32 a) { return static_cast<T>(a); });
  set["cvt" + type + ".f64"] = lanewise([](f64 a) { return static_cast<T>(a); });
}

template <class Half>
void add_half(InstructionSet& set, const std::string& type) {
  static constexpr auto narrow = [](f32 a) { return Eigen::numext::bit_cast<u16>(Half(a)); };
  set["cvt" + type + ".f32"] = lanewise(narrow);
  set["cvt" + type + "x2.f32"] =
      lanewise([](f32 high, f32 low) { return u32{narrow(high)} << 16 | narrow(low); });
  set["cvt.f32" + type] =
      lanewise([](u16 a) { return static_cast<f32>(Eigen::numext::bit_cast<Half>(a)); });
}

/// a * b + c, rounded towards minus infinity.
f32 fma_down(f32 a, f32 b, f32 c) {
  const f32 nearest = std::fma(a, b, c);
  // The product is exact in a double, and the difference of the other two is where it matters.
  const f64 excess = (f64{nearest} - c) - f64{a} * b;
  return excess > 0 ? std::nexttoward(nearest, -HUGE_VALL) : nearest;
}

void add_approximations(InstructionSet& set) {
  set["rcp.approx.f32"] = lanewise([](f32 a) { return within_an_ulp(1 / f64{a}); });
  set["sqrt.approx.f32"] = lanewise([](f32 a) { return within_an_ulp(std::sqrt(f64{a})); });
  set["rsqrt.approx.f32"] = lanewise([](f32 a) { return within_an_ulp(1 / std::sqrt(f64{a})); });
  set["ex2.approx.f32"] = lanewise([](f32 a) { return within_an_ulp(std::exp2(f64{a})); });
  // Its error near 1 is absolute: up to 2^-22.
  set["lg2.approx.f32"] = lanewise([](f32 a) {
    return within_an_ulp(std::ldexp(std::round(std::ldexp(std::log2(f64{a}), 22)), -22));
  });
  // a * (1 / b), with a reciprocal that is 0 for b above 2^126.
  set["div.approx.f32"] =
      lanewise([](f32 a, f32 b) { return a * flush_subnormal(within_an_ulp(1 / f64{b})); });
  // It works on the upper 32 bits.
  set["rcp.approx.f64"] = lanewise([](f64 a) { return with_bits(20, 1 / with_bits(20, a)); });
  set["rsqrt.approx.f64"] = [](Warp& warp, const Instruction& instruction) {
    const int bits = instruction.flushes ? 20 : 52;
    const Lanes<f64> a = warp.read<f64>(instruction.operands[1]);
    warp.write(instruction.operands[0], make_lanes([&](u32 lane) {
                 return with_bits(bits, static_cast<f64>(1 / sqrtl(a[lane])));
               }));
  };
}

}  // namespace

void add_float_instructions(InstructionSet& set) {
  add_type<f32>(set, ".f32");
  add_type<f64>(set, ".f64");
  add_half<Eigen::half>(set, ".f16");
  add_half<Eigen::bfloat16>(set, ".bf16");
  add_approximations(set);
  set["fma.rm.f32"] = lanewise([](f32 a, f32 b, f32 c) { return fma_down(a, b, c); });
}

}  // namespace emulator::nvidia
