#pragma once

// An instruction of PTX, with its names resolved.

#include <string>
#include <unordered_map>
#include <vector>

#include "common/lanes.hpp"

namespace emulator::nvidia {

struct Operand {
  /// A `word` register has up to 32 bits and one row, and a `wide` one has 64 bits and two rows.
  enum class Kind { constant, word, wide, predicate };
  Kind kind = Kind::constant;
  /// A register's first row, or a predicate's number.
  u32 place = 0;
  /// A constant's bits, or what is added to a register that holds an address.
  u64 value = 0;
};

/// The rows that a warp starts with. The kernel's own registers follow.
enum SpecialRow : u32 { thread_x, threads_x, group_x, groups_x, special_rows };

class Warp;
struct Instruction;
using Handler = void (*)(Warp&, const Instruction&);

struct Instruction {
  Handler execute = nullptr;
  /// Results first, with those in braces one by one. A branch has its target's index.
  std::vector<Operand> operands;
  /// It runs in the lanes where this predicate differs from `guard_is_negated`.
  Operand guard = {.value = 1};
  bool guard_is_negated = false;
  /// .ftz: subnormal sources and results count as zero.
  bool flushes = false;
  /// The whole warp must run it together.
  bool collective = false;
  std::string text;
};

/// By opcode, without .ftz, and without .rn, which is how everything rounds unless it says so.
using InstructionSet = std::unordered_map<std::string, Handler>;

void add_integer_instructions(InstructionSet& set);
void add_float_instructions(InstructionSet& set);
void add_memory_instructions(InstructionSet& set);
void add_warp_instructions(InstructionSet& set);

}  // namespace emulator::nvidia
