// The vector unit's integer arithmetic, and its moves between lanes.

#include "amd/wave.hpp"

namespace emulator::amd {
namespace {

u32 unsigned_24(u32 x) { return x & 0xffffff; }
i64 signed_24(u32 x) { return sign_extend(x, 24); }

/// Each byte of `selectors` picks a byte of the other two, a sign bit of theirs, or a constant.
u32 permute_bytes(u32 high, u32 low, u32 selectors) {
  const u64 bytes = u64{high} << 32 | low;
  u32 result = 0;
  for (u32 shift = 0; shift < 32; shift += 8) {
    const u32 selector = selectors >> shift & 255;
    u64 byte = selector == 12 ? 0 : 255;
    if (selector < 8) byte = bytes >> 8 * selector & 255;
    if (selector >= 8 && selector < 12) byte = (bytes >> (16 * (selector - 8) + 15) & 1) * 255;
    result |= static_cast<u32>(byte) << shift;
  }
  return result;
}

void add_bitwise(InstructionSet& set) {
  for (const char* name :
       {"v_mov_b32", "v_accvgpr_read_b32", "v_accvgpr_write_b32", "v_accvgpr_mov_b32"}) {
    set[name] = lanewise([](u32 a) { return a; });
  }
  set["v_not_b32"] = lanewise([](u32 a) { return ~a; });
  set["v_and_b32"] = lanewise([](u32 a, u32 b) { return a & b; });
  set["v_or_b32"] = lanewise([](u32 a, u32 b) { return a | b; });
  set["v_xor_b32"] = lanewise([](u32 a, u32 b) { return a ^ b; });
  set["v_xnor_b32"] = lanewise([](u32 a, u32 b) { return ~(a ^ b); });
  set["v_or3_b32"] = lanewise([](u32 a, u32 b, u32 c) { return a | b | c; });
  set["v_xor3_b32"] = lanewise([](u32 a, u32 b, u32 c) { return a ^ b ^ c; });
  set["v_and_or_b32"] = lanewise([](u32 a, u32 b, u32 c) { return (a & b) | c; });
  set["v_bfi_b32"] = lanewise([](u32 a, u32 b, u32 c) { return (a & b) | (~a & c); });
  set["v_bfrev_b32"] = lanewise([](u32 a) { return reverse_bits(a); });
  set["v_perm_b32"] = lanewise([](u32 a, u32 b, u32 c) { return permute_bytes(a, b, c); });
  set["v_bfe_u32"] =
      lanewise([](u32 a, u32 b, u32 c) { return a >> (b & 31) & ((1U << (c & 31)) - 1); });
  set["v_bfe_i32"] = lanewise([](i32 a, u32 b, u32 c) {
    return static_cast<i32>(sign_extend(static_cast<u64>(a >> (b & 31)), c & 31));
  });
  set["v_alignbit_b32"] = lanewise(
      [](u32 a, u32 b, u32 c) { return static_cast<u32>((u64{a} << 32 | b) >> (c & 31)); });
  set["v_lshl_or_b32"] = lanewise([](u32 a, u32 b, u32 c) { return a << (b & 31) | c; });

  set["v_cndmask_b32"] = [](Wave& wave, const Instruction& instruction) {
    const auto& operands = instruction.operands;
    const auto mask = wave.read_scalar<u64>(operands[3]);
    wave.for_each_half([&](u32 half) {
      wave.write(operands[0], half,
                 blend(static_cast<LaneMask>(mask >> 32 * half), wave.read<u32>(operands[2], half),
                       wave.read<u32>(operands[1], half)));
    });
  };
}

/// "rev" means that the count comes first.
template <class T>
void add_shifts(InstructionSet& set, const std::string& size) {
  using Signed = std::make_signed_t<T>;
  using Count = std::conditional_t<sizeof(T) == 2, u16, u32>;
  static constexpr Count last_bit = 8 * sizeof(T) - 1;
  set["v_lshlrev_b" + size] = lanewise([](Count n, T a) { return T(a << (n & last_bit)); });
  set["v_lshrrev_b" + size] = lanewise([](Count n, T a) { return T(a >> (n & last_bit)); });
  set["v_ashrrev_i" + size] =
      lanewise([](Count n, Signed a) { return Signed(a >> (n & last_bit)); });
}

template <class T>
void add_ordered(InstructionSet& set, const std::string& type) {
  add_ordered_comparisons<T>(set, type);
  if constexpr (sizeof(T) == 4) {
    set["v_min_" + type] = lanewise([](T a, T b) { return minimum(a, b); });
    set["v_max_" + type] = lanewise([](T a, T b) { return maximum(a, b); });
    set["v_min3_" + type] = lanewise([](T a, T b, T c) { return minimum(minimum(a, b), c); });
    set["v_max3_" + type] = lanewise([](T a, T b, T c) { return maximum(maximum(a, b), c); });
    set["v_med3_" + type] =
        lanewise([](T a, T b, T c) { return std::clamp(c, minimum(a, b), maximum(a, b)); });
    set["v_mul_hi_" + type] = lanewise([](T a, T b) { return high_product(a, b); });
  }
}

/// `meaning(a, b, carry)` has the carry or borrow above its result. `CarryOut` says whether that
/// goes to a second result. With `clamp`, it stops the result at 0 or at the largest number.
template <bool CarryOut, class Operation>
Handler sum(Operation /*meaning*/) {
  return [](Wave& wave, const Instruction& instruction) {
    const Operand* sources = &instruction.operands[CarryOut ? 2 : 1];
    const auto carries_in = wave.read_scalar<u64>(sources[2]);
    u64 carries_out = 0;
    wave.for_each_half([&](u32 half) {
      const Lanes<u32> a = wave.read<u32>(sources[0], half);
      const Lanes<u32> b = wave.read<u32>(sources[1], half);
      const auto carry = static_cast<LaneMask>(carries_in >> 32 * half);
      Lanes<i64> wide = make_lanes(
          [&](u32 lane) { return Operation{}(i64{a[lane]}, i64{b[lane]}, carry >> lane & 1); });
      const LaneMask carried = make_mask([&](u32 lane) { return wide[lane] >> 32 != 0; });
      carries_out |= u64{carried & wave.active(half)} << 32 * half;
      if (instruction.clamp) {
        for (i64& value : wide) value = std::clamp<i64>(value, 0, 0xffffffff);
      }
      wave.write(instruction.operands[0], half,
                 make_lanes([&](u32 lane) { return static_cast<u32>(wide[lane]); }));
    });
    if (CarryOut) wave.write_scalar(instruction.operands[1], carries_out);
  };
}

/// `with_carry` is gfx9's name for the form that takes a carry; gfx10's has _ci_.
template <class Operation>
void add_sum(InstructionSet& set, const std::string& name, const std::string& with_carry,
             Operation meaning) {
  set[name + "_u32"] = set[name + "_nc_u32"] = sum<false>(meaning);
  set[name + "_co_u32"] = set[name + "_co_ci_u32"] = set[with_carry] = sum<true>(meaning);
}

/// a * b + c in 64 bits. Its second result is a carry.
template <class T>
void multiply_wide(Wave& wave, const Instruction& instruction) {
  const auto& operands = instruction.operands;
  u64 carries = 0;
  wave.for_each_half([&](u32 half) {
    const Lanes<T> a = wave.read<T>(operands[2], half);
    const Lanes<T> b = wave.read<T>(operands[3], half);
    Lanes<Wide<T>> c = wave.read<Wide<T>>(operands[4], half);
    for_each_lane(wave.active(half), [&](u32 lane) {
      const auto whole = Wide<Wide<T>>{Wide<T>{a[lane]} * b[lane]} + c[lane];
      c[lane] = static_cast<Wide<T>>(whole);
      carries |= static_cast<u64>(whole >> 64 & 1) << (32 * half + lane);
    });
    wave.write(operands[0], half, c);
  });
  wave.write_scalar(operands[1], carries);
}

void add_arithmetic(InstructionSet& set) {
  add_sum(set, "v_add", "v_addc_co_u32", [](i64 a, i64 b, i64 c) { return a + b + c; });
  add_sum(set, "v_sub", "v_subb_co_u32", [](i64 a, i64 b, i64 c) { return a - b - c; });
  add_sum(set, "v_subrev", "v_subbrev_co_u32", [](i64 a, i64 b, i64 c) { return b - a - c; });
  set["v_add_u16"] = set["v_add_nc_u16"] = lanewise([](u16 a, u16 b) { return u16(a + b); });
  set["v_sub_u16"] = set["v_sub_nc_u16"] = lanewise([](u16 a, u16 b) { return u16(a - b); });
  set["v_add3_u32"] = lanewise([](u32 a, u32 b, u32 c) { return a + b + c; });
  set["v_xad_u32"] = lanewise([](u32 a, u32 b, u32 c) { return (a ^ b) + c; });
  set["v_add_lshl_u32"] = lanewise([](u32 a, u32 b, u32 c) { return (a + b) << (c & 31); });
  set["v_lshl_add_u32"] = lanewise([](u32 a, u32 b, u32 c) { return (a << (b & 31)) + c; });

  set["v_mul_lo_u32"] = lanewise([](u32 a, u32 b) { return a * b; });
  set["v_mad_u64_u32"] = multiply_wide<u32>;
  set["v_mad_i64_i32"] = multiply_wide<i32>;
  set["v_mul_u32_u24"] = lanewise([](u32 a, u32 b) { return unsigned_24(a) * unsigned_24(b); });
  set["v_mul_i32_i24"] = lanewise([](u32 a, u32 b) { return u32(signed_24(a) * signed_24(b)); });
  set["v_mul_hi_u32_u24"] =
      lanewise([](u32 a, u32 b) { return high_product(unsigned_24(a), unsigned_24(b)); });
  set["v_mul_hi_i32_i24"] =
      lanewise([](u32 a, u32 b) { return u32(signed_24(a) * signed_24(b) >> 32); });
  set["v_mad_u32_u24"] =
      lanewise([](u32 a, u32 b, u32 c) { return unsigned_24(a) * unsigned_24(b) + c; });
  set["v_mad_i32_i24"] =
      lanewise([](u32 a, u32 b, u32 c) { return u32(signed_24(a) * signed_24(b)) + c; });
}

/// b plus the set bits of a that stand for earlier lanes, where a is one half of a mask.
template <u32 MaskHalf>
void count_earlier_lanes(Wave& wave, const Instruction& instruction) {
  wave.for_each_half([&](u32 half) {
    const Lanes<u32> a = wave.read<u32>(instruction.operands[1], half);
    const Lanes<u32> b = wave.read<u32>(instruction.operands[2], half);
    wave.write(instruction.operands[0], half, make_lanes([&](u32 lane) {
                 const u64 earlier = low_bits(32 * half + lane) >> 32 * MaskHalf;
                 return b[lane] + static_cast<u32>(std::popcount(a[lane] & earlier));
               }));
  });
}

u32& lane_of(Wave& wave, const Operand& vector, u32 lane) {
  lane %= lane_count * wave.halves;
  return wave.vectors[lane / lane_count][vector.number][lane % lane_count];
}

/// Each lane reads the lane at its address, which counts bytes. An inactive one gives 0.
void permute_lanes(Wave& wave, const Instruction& instruction) {
  const auto& operands = instruction.operands;
  std::array<Lanes<u32>, 2> results{};
  const u64 active = wave.mask(exec);
  wave.for_each_half([&](u32 half) {
    const Lanes<u32> addresses = wave.read<u32>(operands[1], half);
    results[half] = make_lanes([&](u32 lane) {
      const u32 address = addresses[lane] + static_cast<u32>(instruction.offsets[0]);
      const u32 source = address / 4 % (lane_count * wave.halves);
      return (active >> source & 1) != 0 ? lane_of(wave, operands[2], source) : 0;
    });
  });
  wave.for_each_half([&](u32 half) { wave.write(operands[0], half, results[half]); });
}

/// gradkern never asks for this. The compiler does, for a value that it takes to be the same in all
/// lanes, so it is wrong if they differ.
void read_first_lane(Wave& wave, const Instruction& instruction) {
  const Operand& source = instruction.operands[1];
  const u32 first = lane_of(wave, source, static_cast<u32>(std::countr_zero(wave.mask(exec))));
  wave.for_each_half([&](u32 half) {
    const Lanes<u32> values = wave.read<u32>(source, half);
    if (blend(wave.active(half), values, broadcast(first)) != broadcast(first)) {
      fault("the lanes differ");
    }
  });
  wave.write_scalar(instruction.operands[0], first);
}

void add_lane_moves(InstructionSet& set) {
  set["v_mbcnt_lo_u32_b32"] = count_earlier_lanes<0>;
  set["v_mbcnt_hi_u32_b32"] = count_earlier_lanes<1>;
  set["ds_bpermute_b32"] = permute_lanes;
  set["v_readfirstlane_b32"] = read_first_lane;
  set["v_readlane_b32"] = [](Wave& wave, const Instruction& instruction) {
    const auto lane = wave.read_scalar<u32>(instruction.operands[2]);
    wave.write_scalar(instruction.operands[0], lane_of(wave, instruction.operands[1], lane));
  };
  set["v_writelane_b32"] = [](Wave& wave, const Instruction& instruction) {
    const auto lane = wave.read_scalar<u32>(instruction.operands[2]);
    lane_of(wave, instruction.operands[0], lane) = wave.read_scalar<u32>(instruction.operands[1]);
  };
}

}  // namespace

void add_integer_instructions(InstructionSet& set) {
  add_bitwise(set);
  add_shifts<u16>(set, "16");
  add_shifts<u32>(set, "32");
  add_shifts<u64>(set, "64");
  add_ordered<u16>(set, "u16");
  add_ordered<i16>(set, "i16");
  add_ordered<u32>(set, "u32");
  add_ordered<i32>(set, "i32");
  add_ordered<u64>(set, "u64");
  add_ordered<i64>(set, "i64");
  add_arithmetic(set);
  add_lane_moves(set);
}

}  // namespace emulator::amd
