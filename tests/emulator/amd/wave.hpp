#pragma once

// A wavefront's registers, and how an operand reads or writes them.

#include <array>
#include <span>
#include <vector>

#include "amd/instruction.hpp"
#include "common/arithmetic.hpp"
#include "common/kernel.hpp"

namespace emulator::amd {

class CodeObject;

class Wave {
 public:
  using Kind = Operand::Kind;

  CodeObject* code = nullptr;
  GlobalMemory* global_memory = nullptr;
  std::span<std::byte> local_memory;
  /// `private_bytes` for each lane.
  std::vector<std::byte> private_memory;
  std::size_t private_bytes = 0;
  /// Of 32 lanes each: 1 or 2.
  u32 halves = 1;
  /// Otherwise gfx9.
  bool is_gfx10 = false;

  u64 pc = 0;
  Stop stop = Stop::none;
  bool scc = false;
  std::array<u32, 128> scalars{};
  /// By half, then by number.
  alignas(64) std::array<std::array<Lanes<u32>, 2 * first_accumulator>, 2> vectors{};

  Stop run();

  /// vcc or exec, at this wavefront's width.
  Operand mask_register(u32 number) const { return {Kind::scalar, number, halves}; }
  u64 mask(u32 number) const { return read_scalar<u64>(mask_register(number)); }
  LaneMask active(u32 half) const { return scalars[exec + half]; }

  /// Calls `visit(half)` for each half that has an active lane.
  template <class Visit>
  void for_each_half(Visit visit) {
    for (u32 half = 0; half < halves; ++half) {
      if (active(half) != 0) visit(half);
    }
  }

  /// Of anything but a vector register, and without its modifiers.
  template <class T>
  T read_scalar(const Operand& operand) const {
    auto bits = static_cast<u64>(operand.integer);
    if (operand.kind == Kind::scalar) {
      bits = scalars[operand.number];
      if (operand.count > 1) bits |= u64{scalars[operand.number + 1]} << 32;
    } else if (operand.kind == Kind::real) {
      bits = sizeof(T) == 8 ? std::bit_cast<u64>(operand.real)
                            : std::bit_cast<u32>(static_cast<f32>(operand.real));
    } else if (operand.kind == Kind::literal) {
      if (std::is_same_v<T, f64>) bits <<= 32;
      if (std::is_same_v<T, i64>) bits = static_cast<u64>(sign_extend(bits, 32));
    }
    return std::bit_cast<T>(static_cast<Bits<T>>(bits));
  }

  void write_scalar(const Operand& operand, u64 bits) {
    if (operand.kind == Kind::none) return;
    scalars[operand.number] = static_cast<u32>(bits);
    if (operand.count > 1) scalars[operand.number + 1] = static_cast<u32>(bits >> 32);
  }

  template <class T>
  [[gnu::noinline]] Lanes<T> read(const Operand& operand, u32 half) const {
    using Raw = std::conditional_t<sizeof(T) == 8, u64, u32>;
    Lanes<Raw> raw;
    if (operand.kind == Kind::vector) {
      const Lanes<u32>* rows = &vectors[half][operand.number];
      raw = make_lanes([&](u32 lane) {
        return static_cast<Raw>(rows[0][lane] | (sizeof(T) == 8 ? u64{rows[1][lane]} << 32 : 0));
      });
    } else {
      using Whole = std::conditional_t<sizeof(T) == 2, u32, T>;
      if (sizeof(T) == 2 && operand.kind == Kind::real) fault("a 16-bit float is not known");
      raw = broadcast(std::bit_cast<Raw>(read_scalar<Whole>(operand)));
    }
    constexpr Raw sign = Raw{1} << (8 * sizeof(T) - 1);
    const Raw field = operand.bits < 32 ? (Raw{1} << operand.bits) - 1 : ~Raw{0};
    const Raw kept = operand.absolute ? field & ~sign : field;
    const Raw flipped = operand.negated ? sign : 0;
    return make_lanes([&](u32 lane) {
      return std::bit_cast<T>(static_cast<Bits<T>>((raw[lane] >> operand.shift & kept) ^ flipped));
    });
  }

  /// Only the active lanes.
  template <class T>
  [[gnu::noinline]] void write(const Operand& operand, u32 half, const Lanes<T>& values) {
    const auto bits = std::bit_cast<Lanes<Bits<T>>>(values);
    for (u32 part = 0; part < (sizeof(T) == 8 ? 2 : 1); ++part) {
      Lanes<u32>& row = vectors[half][operand.number + part];
      const auto field = static_cast<u32>(low_bits(operand.bits));
      // gfx9 clears the rest of the register above a 16-bit result.
      const u32 kept = sizeof(T) == 2 && is_gfx10 && operand.bits == 32 ? 0xffff0000 : 0;
      const Lanes<u32> words = make_lanes([&](u32 lane) {
        const auto word = static_cast<u32>(bits[lane] >> 32 * part % (8 * sizeof(T)));
        return (word & field) << operand.shift | (row[lane] & kept);
      });
      row = active(half) == all_lanes ? words : blend(active(half), words, row);
    }
  }

  /// `operation` on the operands from `first` on.
  template <class Operation>
  auto compute(Operation operation, const Instruction& instruction, std::size_t first,
               u32 half) const {
    return apply_lanewise(operation, [&]<class T>(std::type_identity<T>, std::size_t index) {
      return read<T>(instruction.operands[first + index], half);
    });
  }
};

/// The handler of a vector instruction with one result, from its meaning in one lane.
template <class Operation>
Handler lanewise(Operation /*meaning*/) {
  return [](Wave& wave, const Instruction& instruction) {
    wave.for_each_half([&](u32 half) {
      auto result = wave.compute(Operation{}, instruction, 1, half);
      if (instruction.clamp) {
        if (std::is_integral_v<typename decltype(result)::value_type>)
          fault("unknown use of clamp");
        for (auto& value : result) value = saturate(value);
      }
      wave.write(instruction.operands[0], half, result);
    });
  };
}

/// Adds v_cmp_NAME, and v_cmpx_NAME, which also writes its result to exec.
template <class Test>
void add_comparison(InstructionSet& set, const std::string& name, Test /*meaning*/) {
  static constexpr auto compare = [](Wave& wave, const Instruction& instruction) {
    u64 mask = 0;
    wave.for_each_half([&](u32 half) {
      const LaneMask found = wave.compute(Test{}, instruction, instruction.count - 2, half);
      mask |= u64{found & wave.active(half)} << 32 * half;
    });
    if (instruction.count > 2) wave.write_scalar(instruction.operands[0], mask);
    return mask;
  };
  set["v_cmp_" + name] = [](Wave& wave, const Instruction& instruction) {
    compare(wave, instruction);
  };
  set["v_cmpx_" + name] = [](Wave& wave, const Instruction& instruction) {
    wave.write_scalar(wave.mask_register(exec), compare(wave, instruction));
  };
}

template <class T>
void add_ordered_comparisons(InstructionSet& set, const std::string& type) {
  add_comparison(set, "eq_" + type, [](T a, T b) { return a == b; });
  add_comparison(set, "lt_" + type, [](T a, T b) { return a < b; });
  add_comparison(set, "le_" + type, [](T a, T b) { return a <= b; });
  add_comparison(set, "gt_" + type, [](T a, T b) { return a > b; });
  add_comparison(set, "ge_" + type, [](T a, T b) { return a >= b; });
  add_comparison(set, (std::is_integral_v<T> ? "ne_" : "neq_") + type,
                 [](T a, T b) { return a != b; });
}

}  // namespace emulator::amd
