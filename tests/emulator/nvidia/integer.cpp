// Arithmetic on integers, bits and predicates.

#include <functional>

#include "nvidia/warp.hpp"

namespace emulator::nvidia {
namespace {

/// Calls `visit(T{}, name)` for each type of integer register.
template <class Visit>
void for_each_integer(Visit visit) {
  visit(u16{}, ".u16");
  visit(i16{}, ".s16");
  visit(u32{}, ".u32");
  visit(i32{}, ".s32");
  visit(u64{}, ".u64");
  visit(i64{}, ".s64");
}

/// A card doesn't trap on a division, and lanes that aren't active may hold anything.
template <class T>
T quotient(T a, T b) {
  if (b == 0) return T(-1);
  return std::is_signed_v<T> && b == T(-1) ? T(-a) : T(a / b);
}

template <class T>
void add_arithmetic(InstructionSet& set, const std::string& type) {
  static constexpr u32 size = 8 * sizeof(T);
  add_common<T>(set, type);
  set["mul.lo" + type] = lanewise([](T a, T b) { return T(a * b); });
  set["mul.hi" + type] = lanewise([](T a, T b) { return high_product(a, b); });
  set["mad.lo" + type] = lanewise([](T a, T b, T c) { return T(a * b + c); });
  set["div" + type] = lanewise([](T a, T b) { return quotient(a, b); });
  set["rem" + type] = lanewise([](T a, T b) { return T(a - quotient(a, b) * b); });
  // A count past the size shifts everything out.
  set["shr" + type] = lanewise(
      [](T a, u32 count) { return T(a >> std::min(count, size - 1) >> (count < size ? 0 : 1)); });
  if constexpr (std::is_signed_v<T>)
    set["abs" + type] = lanewise([](T a) { return T(std::abs(a)); });
  if constexpr (size < 64) {
    set["mul.wide" + type] = lanewise([](T a, T b) { return Wide<T>{a} * b; });
    set["mad.wide" + type] = lanewise([](T a, T b, Wide<T> c) { return Wide<T>{a} * b + c; });
  }
  if constexpr (size > 16) {
    set["bfe" + type] = lanewise([](T a, u32 first, u32 count) {
      const u64 field = static_cast<u64>(a >> std::min(first, size - 1)) & low_bits(count);
      return std::is_signed_v<T> ? T(sign_extend(field, std::min(count, size))) : T(field);
    });
  }
  const auto add_conversion = [&]<class From>(From, const char* from) {
    set["cvt" + type + from] = lanewise([](From a) { return static_cast<T>(a); });
  };
  for_each_integer(add_conversion);
  add_conversion(u8{}, ".u8");
  add_conversion(i8{}, ".s8");
}

template <class T>
void add_bitwise(InstructionSet& set, const std::string& size) {
  const std::string type = ".b" + size;
  const std::string as_unsigned = ".u" + size;
  for (const std::string name : {"mov", "selp", "setp.eq", "setp.ne", "shr"}) {
    set[name + type] = set.at(name + as_unsigned);
  }
  set["and" + type] = lanewise([](T a, T b) { return T(a & b); });
  set["or" + type] = lanewise([](T a, T b) { return T(a | b); });
  set["xor" + type] = lanewise([](T a, T b) { return T(a ^ b); });
  set["not" + type] = lanewise([](T a) { return T(~a); });
  set["shl" + type] =
      lanewise([](T a, u32 count) { return count < 8 * sizeof(T) ? T(a << count) : T{0}; });
  set["bfi" + type] = lanewise([](T field, T into, u32 first, u32 count) {
    const u64 mask = low_bits(count) << (first & 63);
    return T((u64{field} << (first & 63) & mask) | (into & ~mask));
  });
}

/// Between a register and its two halves, the lower first.
template <class Half>
void add_packing(InstructionSet& set, const std::string& type) {
  using Whole = Wide<Half>;
  static constexpr u32 shift = 8 * sizeof(Half);
  set["mov" + type + ".pack"] =
      lanewise([](Half low, Half high) { return Whole{high} << shift | low; });
  set["mov" + type + ".unpack"] = [](Warp& warp, const Instruction& instruction) {
    const Lanes<Whole> whole = warp.read<Whole>(instruction.operands[2]);
    for (const u32 i : {0U, 1U}) {
      warp.write(instruction.operands[i],
                 make_lanes([&](u32 lane) { return static_cast<Half>(whole[lane] >> i * shift); }));
    }
  };
}

/// Each four bits of `selectors` pick a byte of the other two, or with their top bit its sign.
u32 permute_bytes(u32 low, u32 high, u32 selectors) {
  u32 result = 0;
  for (u32 i = 0; i < 4; ++i) {
    const u32 selector = selectors >> 4 * i;
    const auto byte = static_cast<u32>((u64{high} << 32 | low) >> 8 * (selector & 7) & 255);
    result |= ((selector & 8) != 0 ? (byte >> 7) * 255 : byte) << 8 * i;
  }
  return result;
}

template <class Operation>
Handler logic(Operation /*meaning*/) {
  return [](Warp& warp, const Instruction& instruction) {
    const auto& operands = instruction.operands;
    warp.write(operands[0], Operation{}(warp.test(operands[1]), warp.test(operands.back())));
  };
}

}  // namespace

void add_integer_instructions(InstructionSet& set) {
  for_each_integer([&]<class T>(T, const char* type) { add_arithmetic<T>(set, type); });
  add_bitwise<u16>(set, "16");
  add_bitwise<u32>(set, "32");
  add_bitwise<u64>(set, "64");
  add_packing<u16>(set, ".b32");
  add_packing<u32>(set, ".b64");
  set["prmt.b32"] = lanewise([](u32 a, u32 b, u32 c) { return permute_bytes(a, b, c); });

  set["and.pred"] = logic(std::bit_and<LaneMask>());
  set["or.pred"] = logic(std::bit_or<LaneMask>());
  set["xor.pred"] = logic(std::bit_xor<LaneMask>());
  set["not.pred"] = logic([](LaneMask a, LaneMask) { return ~a; });
  set["mov.pred"] = logic([](LaneMask a, LaneMask) { return a; });
}

}  // namespace emulator::nvidia
