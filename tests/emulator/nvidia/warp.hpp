#pragma once

// A warp's registers, and the paths that its lanes take.

#include <cstring>
#include <span>
#include <vector>

#include "common/arithmetic.hpp"
#include "nvidia/program.hpp"

namespace emulator::nvidia {

class Warp {
 public:
  using Kind = Operand::Kind;

  GlobalMemory* global_memory = nullptr;
  std::span<std::byte> local_memory;
  std::span<std::byte> arguments;
  /// `private_bytes` for each lane.
  std::vector<std::byte> private_memory;
  std::size_t private_bytes = 0;

  /// A copy to local memory that arrives only when its lane waits for it.
  struct PendingCopy {
    u32 lane;
    std::byte* to;
    const std::byte* from;
    std::size_t bytes;
  };
  std::vector<PendingCopy> pending_copies;

  /// The lanes that the present instruction runs in, and all that haven't ended.
  LaneMask active = 0;
  LaneMask alive = 0;

  void start(const Program& program, const Launch& launch, u32 index, u32 group);
  Stop run();

  // For the instructions of control flow, which act on the active lanes.
  void jump(u64 target);
  void exit();
  void wait_at_barrier() { stop_ = Stop::barrier; }

  LaneMask test(const Operand& predicate) const {
    if (predicate.kind == Kind::predicate) return predicates_[predicate.place];
    return predicate.value != 0 ? all_lanes : 0;
  }

  /// A register that is wider than T is cut short.
  template <class T>
  [[gnu::noinline]] Lanes<T> read(const Operand& operand) const {
    const auto convert = [](const auto& held) {
      return make_lanes(
          [&](u32 lane) { return std::bit_cast<T>(static_cast<Bits<T>>(held[lane])); });
    };
    if (operand.kind == Kind::word) return convert(rows_[operand.place]);
    if (operand.kind == Kind::wide) return convert(held<u64>(operand));
    return broadcast(std::bit_cast<T>(static_cast<Bits<T>>(operand.value)));
  }

  /// Only the active lanes. A wider register gets a signed number's sign.
  template <class T>
  [[gnu::noinline]] void write(const Operand& operand, const Lanes<T>& values) {
    using Integer = std::conditional_t<std::is_integral_v<T>, T, Bits<T>>;
    const auto store = [&]<class Held>(Held) {
      Lanes<Held> bits = make_lanes(
          [&](u32 lane) { return static_cast<Held>(std::bit_cast<Integer>(values[lane])); });
      if (active != all_lanes) bits = blend(active, bits, held<Held>(operand));
      std::memcpy(&rows_[operand.place], &bits, sizeof bits);
    };
    operand.kind == Kind::wide ? store(u64{}) : store(u32{});
  }

  void write(const Operand& predicate, LaneMask values) {
    LaneMask& bits = predicates_[predicate.place];
    bits = (values & active) | (bits & ~active);
  }

 private:
  /// Lanes that are at one instruction. `blocked` ones wait there for the rest of the warp.
  struct Path {
    u64 pc;
    LaneMask lanes;
    bool blocked = false;
  };

  template <class Held>
  Lanes<Held> held(const Operand& operand) const {
    Lanes<Held> bits;
    std::memcpy(&bits, &rows_[operand.place], sizeof bits);
    return bits;
  }

  void set_aside(Path path);
  void switch_path();
  void step(const Instruction& instruction);

  const Program* program_ = nullptr;
  std::vector<Lanes<u32>> rows_;
  std::vector<LaneMask> predicates_;
  Path current_{};
  /// By their pc.
  std::vector<Path> others_;
  /// Where the current path must stop to let others join it or catch up.
  u64 next_switch_ = 0;
  Stop stop_ = Stop::none;
};

template <class T>
Lanes<T> flushed_if(bool flushes, const Lanes<T>& values) {
  if constexpr (std::is_floating_point_v<T>) {
    if (flushes) return make_lanes([&](u32 lane) { return flush_subnormal(values[lane]); });
  }
  return values;
}
inline LaneMask flushed_if(bool /*flushes*/, LaneMask mask) { return mask; }

/// The handler of an instruction with one result, from its meaning in one lane.
template <class Operation>
Handler lanewise(Operation /*meaning*/) {
  return [](Warp& warp, const Instruction& instruction) {
    if (instruction.operands.size() != 1 + source_count(+Operation{})) fault("unknown form");
    const auto result =
        apply_lanewise(Operation{}, [&]<class T>(std::type_identity<T>, std::size_t index) {
          return flushed_if(instruction.flushes, warp.read<T>(instruction.operands[1 + index]));
        });
    warp.write(instruction.operands[0], flushed_if(instruction.flushes, result));
  };
}

/// What every type has. `type` is like ".s32".
template <class T>
void add_common(InstructionSet& set, const std::string& type) {
  set["mov" + type] = lanewise([](T a) { return a; });
  set["min" + type] = lanewise([](T a, T b) { return minimum(a, b); });
  set["max" + type] = lanewise([](T a, T b) { return maximum(a, b); });
  set["add" + type] = lanewise([](T a, T b) { return T(a + b); });
  set["sub" + type] = lanewise([](T a, T b) { return T(a - b); });
  set["neg" + type] = lanewise([](T a) { return T(-a); });
  set["setp.eq" + type] = lanewise([](T a, T b) { return a == b; });
  set["setp.ne" + type] = lanewise([](T a, T b) { return a < b || a > b; });
  set["setp.lt" + type] = lanewise([](T a, T b) { return a < b; });
  set["setp.le" + type] = lanewise([](T a, T b) { return a <= b; });
  set["setp.gt" + type] = lanewise([](T a, T b) { return a > b; });
  set["setp.ge" + type] = lanewise([](T a, T b) { return a >= b; });
  set["selp" + type] = [](Warp& warp, const Instruction& instruction) {
    const auto& operands = instruction.operands;
    warp.write(operands[0],
               blend(warp.test(operands[3]), warp.read<T>(operands[1]), warp.read<T>(operands[2])));
  };
}

}  // namespace emulator::nvidia
