// LLVM's C interface would be shorter, but it refuses the unused bits that clang 15 leaves in
// v_cmpx.

#include "amd/disassembler.hpp"

#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>

#include "common/fault.hpp"

namespace emulator::amd {
namespace {

const llvm::Target& find_target(const llvm::Triple& triple) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUDisassembler();
  std::string error;
  return *llvm::TargetRegistry::lookupTarget(triple, error);
}

}  // namespace

struct Disassembler::Llvm {
  std::string processor;
  std::string features;
  llvm::Triple triple{"amdgcn-amd-amdhsa"};
  const llvm::Target& target = find_target(triple);
  llvm::MCTargetOptions options{};
  std::unique_ptr<llvm::MCRegisterInfo> registers{target.createMCRegInfo(triple)};
  std::unique_ptr<llvm::MCAsmInfo> syntax{target.createMCAsmInfo(*registers, triple, options)};
  std::unique_ptr<llvm::MCInstrInfo> opcodes{target.createMCInstrInfo()};
  std::unique_ptr<llvm::MCSubtargetInfo> card{
      target.createMCSubtargetInfo(triple, processor, features)};
  llvm::MCContext context{triple, syntax.get(), registers.get(), card.get()};
  std::unique_ptr<llvm::MCDisassembler> decoder{target.createMCDisassembler(*card, context)};
  std::unique_ptr<llvm::MCInstPrinter> printer{
      target.createMCInstPrinter(triple, 0, *syntax, *opcodes, *registers)};
};

Disassembler::Disassembler(const std::string& processor, u32 width)
    : llvm_(new Llvm{processor, "+wavefrontsize" + std::to_string(width)}) {}

Disassembler::~Disassembler() = default;

Instruction Disassembler::decode(std::span<const std::byte> code) const {
  llvm::MCInst decoded;
  u64 bytes = 0;
  const llvm::ArrayRef raw(reinterpret_cast<const u8*>(code.data()), code.size());
  if (llvm_->decoder->getInstruction(decoded, bytes, raw, 0, llvm::nulls()) ==
      llvm::MCDisassembler::Fail) {
    fault("bytes that are no instruction");
  }
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm_->printer->printInst(&decoded, 0, "", *llvm_->card, stream);
  text = llvm::StringRef(text).trim().str();
  try {
    return parse(text, static_cast<u32>(bytes));
  } catch (const Fault& error) {
    fault(error.what(), ": ", text);
  }
}

}  // namespace emulator::amd
