#pragma once

// An instruction of gfx90a or gfx1030, parsed from the disassembler's text.

#include <array>
#include <string>
#include <string_view>
#include <unordered_map>

#include "common/lanes.hpp"

namespace emulator::amd {

// Numbers of scalar registers.
inline constexpr u32 vcc = 106;
inline constexpr u32 exec = 126;
/// The accumulation registers of gfx90a are numbered as vector registers, from here.
inline constexpr u32 first_accumulator = 256;

/// The upper halves of the flat addresses that stand for local and for private memory.
inline constexpr u32 local_aperture = 0x10000000;
inline constexpr u32 private_aperture = 0x20000000;

struct Operand {
  /// A `literal` has 32 bits, whatever the operand's size; `integer` and `real` fit any size.
  enum class Kind { none, scalar, vector, integer, real, literal };
  Kind kind = Kind::none;
  /// The first register, and how many.
  u32 number = 0;
  u32 count = 1;
  i64 integer = 0;
  f64 real = 0;

  bool absolute = false;
  bool negated = false;
  /// The bits of the register that are meant (SDWA).
  u32 shift = 0;
  u32 bits = 32;
};

class Wave;
struct Instruction;
using Handler = void (*)(Wave&, const Instruction&);

struct Instruction {
  Handler execute = nullptr;
  u32 bytes = 0;
  u32 count = 0;
  /// Results first.
  std::array<Operand, 5> operands;
  /// Of an access to memory. Only local memory's paired accesses have a second.
  std::array<i64, 2> offsets = {};
  bool clamp = false;
  /// A packed instruction has a bit for each source: whether its [low, high] result takes that
  /// source's upper half, and whether negated.
  std::array<u32, 2> upper_halves = {0, 7};
  std::array<u32, 2> negations = {};
  std::string text;
};

/// By mnemonic, without the suffix that names the encoding.
using InstructionSet = std::unordered_map<std::string, Handler>;

void add_scalar_instructions(InstructionSet& set);
void add_integer_instructions(InstructionSet& set);
void add_float_instructions(InstructionSet& set);
void add_memory_instructions(InstructionSet& set);

/// Faults at any mnemonic, operand or modifier that it doesn't know.
Instruction parse(std::string_view text, u32 bytes);

}  // namespace emulator::amd
