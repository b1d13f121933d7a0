// The scalar unit: arithmetic on one value for the whole wavefront, and control flow.

#include <functional>
#include <utility>

#include "amd/wave.hpp"

namespace emulator::amd {
namespace {

/// `meaning(a, b, scc)` gives the result, and may read or set the condition code.
template <class T, class Operation>
Handler scalar(Operation /*meaning*/) {
  return [](Wave& wave, const Instruction& instruction) {
    const T a = wave.read_scalar<T>(instruction.operands[1]);
    const T b = wave.read_scalar<T>(instruction.operands[2]);
    wave.write_scalar(instruction.operands[0], static_cast<u64>(Operation{}(a, b, wave.scc)));
  };
}

/// The same for `meaning(a, b)`, with the condition code set where the result isn't 0.
template <class T, class Operation>
Handler flagging(Operation /*meaning*/) {
  return scalar<T>([](T a, T b, bool& scc) {
    const auto value = static_cast<T>(Operation{}(a, b));
    scc = value != 0;
    return value;
  });
}

/// The same, where the condition code is left alone.
template <class T, class Operation>
Handler plain(Operation /*meaning*/) {
  return scalar<T>([](T a, T b, bool&) { return Operation{}(a, b); });
}

template <class T, class Operation>
void add_logic(InstructionSet& set, const std::string& name, const std::string& type,
               Operation meaning) {
  set["s_" + name + type] = flagging<T>(meaning);
  set["s_" + name + "_saveexec" + type] = [](Wave& wave, const Instruction& instruction) {
    const auto before = static_cast<T>(wave.mask(exec));
    const T after = Operation{}(wave.read_scalar<T>(instruction.operands[1]), before);
    wave.write_scalar(instruction.operands[0], before);
    wave.write_scalar(wave.mask_register(exec), after);
    wave.scc = after != 0;
  };
}

/// Sets the condition code. With `Short`, the second source is a 16-bit constant.
template <class T, bool Short = false, class Test>
Handler comparison(Test /*meaning*/) {
  return [](Wave& wave, const Instruction& instruction) {
    T b = wave.read_scalar<T>(instruction.operands[1]);
    if (Short && std::is_signed_v<T>) b = static_cast<T>(static_cast<i16>(b));
    wave.scc = Test{}(wave.read_scalar<T>(instruction.operands[0]), b);
  };
}

template <class T>
void add_bitwise(InstructionSet& set, const std::string& size) {
  using Signed = std::make_signed_t<T>;
  static constexpr T last_bit = 8 * sizeof(T) - 1;
  const std::string type = "_b" + size;
  add_logic<T>(set, "and", type, std::bit_and<T>());
  add_logic<T>(set, "or", type, std::bit_or<T>());
  add_logic<T>(set, "xor", type, std::bit_xor<T>());
  add_logic<T>(set, "andn2", type, [](T a, T b) { return a & ~b; });
  add_logic<T>(set, "orn2", type, [](T a, T b) { return a | ~b; });
  add_logic<T>(set, "nor", type, [](T a, T b) { return ~(a | b); });
  add_logic<T>(set, "nand", type, [](T a, T b) { return ~(a & b); });
  add_logic<T>(set, "xnor", type, [](T a, T b) { return ~(a ^ b); });
  set["s_not" + type] = flagging<T>([](T a, T) { return ~a; });
  set["s_mov" + type] = plain<T>([](T a, T) { return a; });
  set["s_cselect" + type] = scalar<T>([](T a, T b, bool& scc) { return scc ? a : b; });
  set["s_lshl" + type] = flagging<T>([](T a, T b) { return a << (b & last_bit); });
  set["s_lshr" + type] = flagging<T>([](T a, T b) { return a >> (b & last_bit); });
  set["s_ashr_i" + size] =
      flagging<Signed>([](Signed a, Signed b) { return a >> (b & T{last_bit}); });
  set["s_bitcmp0" + type] = comparison<T>([](T a, T b) { return (a >> (b & last_bit) & 1) == 0; });
  set["s_bitcmp1" + type] = comparison<T>([](T a, T b) { return (a >> (b & last_bit) & 1) != 0; });

  // The second source has the field's width above its position.
  set["s_bfe_u" + size] = flagging<T>(
      [](T a, T b) { return a >> (b & last_bit) & low_bits(static_cast<u32>(b >> 16 & 127)); });
  set["s_bfe_i" + size] = flagging<T>(
      [](T a, T b) { return sign_extend(a >> (b & last_bit), static_cast<u32>(b >> 16 & 127)); });
}

template <class T>
void add_ordered(InstructionSet& set, const std::string& type) {
  const auto add = [&](const char* name, auto test) {
    set["s_cmp_" + (name + type)] = comparison<T>(test);
    set["s_cmpk_" + (name + type)] = comparison<T, true>(test);
  };
  add("eq", std::equal_to<T>());
  add("lg", std::not_equal_to<T>());
  add("lt", std::less<T>());
  add("le", std::less_equal<T>());
  add("gt", std::greater<T>());
  add("ge", std::greater_equal<T>());
  set["s_min" + type] = scalar<T>([](T a, T b, bool& scc) { return (scc = a < b) ? a : b; });
  set["s_max" + type] = scalar<T>([](T a, T b, bool& scc) { return (scc = a >= b) ? a : b; });
  set["s_mul_hi" + type] = plain<T>([](T a, T b) { return high_product(a, b); });
}

/// A result with its carry or borrow above it.
u32 split_carry(u64 wide, bool& scc) {
  scc = wide >> 32 != 0;
  return static_cast<u32>(wide);
}

/// A signed result, which sets the condition code if it overflows.
i32 note_overflow(i64 wide, bool& scc) {
  scc = wide != static_cast<i32>(wide);
  return static_cast<i32>(wide);
}

template <int Shift>
Handler shift_and_add() {
  return scalar<u32>([](u64 a, u64 b, bool& scc) { return split_carry((a << Shift) + b, scc); });
}

void add_arithmetic(InstructionSet& set) {
  set["s_add_u32"] = scalar<u32>([](u64 a, u64 b, bool& c) { return split_carry(a + b, c); });
  set["s_sub_u32"] = scalar<u32>([](u64 a, u64 b, bool& c) { return split_carry(a - b, c); });
  set["s_addc_u32"] = scalar<u32>([](u64 a, u64 b, bool& c) { return split_carry(a + b + c, c); });
  set["s_subb_u32"] = scalar<u32>([](u64 a, u64 b, bool& c) { return split_carry(a - b - c, c); });
  set["s_add_i32"] = scalar<i32>([](i64 a, i64 b, bool& c) { return note_overflow(a + b, c); });
  set["s_sub_i32"] = scalar<i32>([](i64 a, i64 b, bool& c) { return note_overflow(a - b, c); });
  set["s_lshl1_add_u32"] = shift_and_add<1>();
  set["s_lshl2_add_u32"] = shift_and_add<2>();
  set["s_lshl3_add_u32"] = shift_and_add<3>();
  set["s_lshl4_add_u32"] = shift_and_add<4>();
  set["s_mul_i32"] = plain<u32>(std::multiplies<u32>());
  set["s_abs_i32"] = flagging<i32>([](i64 a, i64) { return std::abs(a); });
  set["s_sext_i32_i16"] = plain<u32>([](u32 a, u32) { return sign_extend(a, 16); });
  set["s_brev_b32"] = plain<u32>([](u32 a, u32) { return reverse_bits(a); });
  set["s_getreg_b32"] = set["s_mov_b32"];

  // These have a signed 16-bit constant, and their result is also their first source.
  set["s_movk_i32"] = set["s_sext_i32_i16"];
  set["s_addk_i32"] = [](Wave& wave, const Instruction& instruction) {
    u32& result = wave.scalars[instruction.operands[0].number];
    const i64 sum = i64{static_cast<i32>(result)} + wave.read_scalar<i16>(instruction.operands[1]);
    result = static_cast<u32>(note_overflow(sum, wave.scc));
  };
  set["s_mulk_i32"] = [](Wave& wave, const Instruction& instruction) {
    wave.scalars[instruction.operands[0].number] *=
        static_cast<u32>(wave.read_scalar<i16>(instruction.operands[1]));
  };
}

template <class Taken>
Handler branch(Taken /*condition*/) {
  return [](Wave& wave, const Instruction& instruction) {
    const i64 words = wave.read_scalar<i16>(instruction.operands[0]);
    if (Taken{}(wave)) wave.pc += static_cast<u64>(4 * words);
  };
}

void add_control(InstructionSet& set) {
  set["s_branch"] = branch([](const Wave&) { return true; });
  set["s_cbranch_scc0"] = branch([](const Wave& wave) { return !wave.scc; });
  set["s_cbranch_scc1"] = branch([](const Wave& wave) { return wave.scc; });
  set["s_cbranch_vccz"] = branch([](const Wave& wave) { return wave.mask(vcc) == 0; });
  set["s_cbranch_vccnz"] = branch([](const Wave& wave) { return wave.mask(vcc) != 0; });
  set["s_cbranch_execz"] = branch([](const Wave& wave) { return wave.mask(exec) == 0; });
  set["s_cbranch_execnz"] = branch([](const Wave& wave) { return wave.mask(exec) != 0; });
  set["s_getpc_b64"] = [](Wave& wave, const Instruction& instruction) {
    wave.write_scalar(instruction.operands[0], wave.pc);
  };
  set["s_setpc_b64"] = [](Wave& wave, const Instruction& instruction) {
    wave.pc = wave.read_scalar<u64>(instruction.operands[0]);
  };
  set["s_swappc_b64"] = [](Wave& wave, const Instruction& instruction) {
    const auto callee = wave.read_scalar<u64>(instruction.operands[1]);
    wave.write_scalar(instruction.operands[0], std::exchange(wave.pc, callee));
  };
  set["s_barrier"] = [](Wave& wave, const Instruction&) { wave.stop = Stop::barrier; };
  set["s_endpgm"] = [](Wave& wave, const Instruction&) { wave.stop = Stop::end; };

  // Every instruction finishes before the next, and there is no cache.
  for (const char* name : {"s_nop", "s_clause", "s_inst_prefetch", "s_waitcnt", "s_waitcnt_vscnt",
                           "s_waitcnt_depctr", "buffer_gl0_inv", "s_setreg_b32"}) {
    set[name] = [](Wave&, const Instruction&) {};
  }
}

}  // namespace

void add_scalar_instructions(InstructionSet& set) {
  add_bitwise<u32>(set, "32");
  add_bitwise<u64>(set, "64");
  add_ordered<i32>(set, "_i32");
  add_ordered<u32>(set, "_u32");
  set["s_cmp_eq_u64"] = comparison<u64>(std::equal_to<u64>());
  set["s_cmp_lg_u64"] = comparison<u64>(std::not_equal_to<u64>());
  add_arithmetic(set);
  add_control(set);
}

}  // namespace emulator::amd
