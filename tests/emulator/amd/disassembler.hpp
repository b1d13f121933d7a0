#pragma once

#include <memory>
#include <span>
#include <string>

#include "amd/instruction.hpp"

namespace emulator::amd {

class Disassembler {
 public:
  Disassembler(const std::string& processor, u32 width);
  ~Disassembler();

  /// The instruction at the start of `code`.
  Instruction decode(std::span<const std::byte> code) const;

 private:
  struct Llvm;
  std::unique_ptr<Llvm> llvm_;
};

}  // namespace emulator::amd
