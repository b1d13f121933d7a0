#pragma once

// From the text of PTX to one kernel's instructions.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/kernel.hpp"
#include "nvidia/instruction.hpp"

namespace emulator::nvidia {

struct Program {
  std::vector<Instruction> instructions;
  std::vector<Parameter> parameters;
  u32 max_threads = 1024;
  u32 rows = special_rows;
  u32 predicates = 0;
  std::size_t private_bytes = 0;
};

/// The PTX of one source file.
class Module {
 public:
  /// From what nvcc puts in a program: code for cards, which is ignored, and PTX.
  explicit Module(const char* fat_binary);

  /// With the functions that it calls in line. Faults at anything that it doesn't know.
  Program compile(const std::string& kernel) const;

  struct Function {
    /// Up to the opening brace.
    std::string_view header;
    std::string_view body;
  };
  const Function& function(const std::string& name) const;

 private:
  std::string text_;
  std::map<std::string, Function> functions_;
};

}  // namespace emulator::nvidia
