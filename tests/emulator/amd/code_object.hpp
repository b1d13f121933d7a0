#pragma once

// The machine code that one source file has for one card, read with LLVM.

#include <llvm/Support/AMDHSAKernelDescriptor.h>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "amd/disassembler.hpp"
#include "common/kernel.hpp"

namespace emulator::amd {

struct KernelInfo {
  /// In the loaded image.
  const llvm::amdhsa::kernel_descriptor_t* descriptor = nullptr;
  u32 max_threads = 0;
  std::vector<Parameter> parameters;
  /// The arguments that the runtime adds, by their kind, and the size of all together.
  std::map<std::string, Parameter> hidden;
  std::size_t argument_bytes = 0;

  bool has(int property) const { return (descriptor->kernel_code_properties & property) != 0; }
  u32 width() const {
    return has(llvm::amdhsa::KERNEL_CODE_PROPERTY_ENABLE_WAVEFRONT_SIZE32) ? 32 : 64;
  }
};

class CodeObject {
 public:
  /// Loads the code for `processor` from one of clang's offload bundles.
  CodeObject(const char* bundle, const std::string& processor, GlobalMemory& memory);

  const KernelInfo& kernel(const std::string& name) const { return kernels_.at(name); }

  /// Disassembles an instruction when it is first reached.
  const Instruction& at(u64 address) {
    const u64 word = (address - reinterpret_cast<u64>(image_.data())) / 4;
    if (word >= instructions_.size()) fault("a jump outside the code");
    std::unique_ptr<Instruction>& known = instructions_[word];
    if (!known)
      known = std::make_unique<Instruction>(disassembler_->decode(image_.subspan(4 * word)));
    return *known;
  }

 private:
  /// In device memory, because kernels read their constants from it.
  std::span<std::byte> image_;
  std::optional<Disassembler> disassembler_;
  std::map<std::string, KernelInfo> kernels_;
  std::vector<std::unique_ptr<Instruction>> instructions_;
};

}  // namespace emulator::amd
