#include "amd/code_object.hpp"

#include <llvm/BinaryFormat/MsgPackDocument.h>
#include <llvm/Object/ELF.h>

#include <cstring>

namespace emulator::amd {
namespace {

using Elf = llvm::object::ELF64LEFile;

/// A bundle has a count, and for each entry its offset, size and target.
llvm::StringRef find_in_bundle(const char* bundle, const std::string& processor) {
  constexpr llvm::StringRef magic = "__CLANG_OFFLOAD_BUNDLE__";
  if (llvm::StringRef(bundle, magic.size()) != magic) fault("the device code is compressed");
  const char* next = bundle + magic.size();
  const auto take = [&] { return llvm::support::endian::read64le(std::exchange(next, next + 8)); };
  for (u64 entries = take(); entries > 0; --entries) {
    const u64 offset = take();
    const u64 size = take();
    const u64 length = take();
    if (llvm::StringRef(next, length).ends_with(processor)) return {bundle + offset, size};
    next += length;
  }
  fault("the program has no code for ", processor);
}

std::span<std::byte> load_segments(const Elf& elf, GlobalMemory& memory) {
  const auto segments = llvm::cantFail(elf.program_headers());
  std::size_t size = 0;
  for (const auto& segment : segments) size = std::max(size, segment.p_vaddr + segment.p_memsz);
  std::byte* image = memory.allocate(size);
  for (const auto& segment : segments) {
    if (segment.p_type != llvm::ELF::PT_LOAD) continue;
    std::memcpy(image + segment.p_vaddr, elf.base() + segment.p_offset, segment.p_filesz);
  }
  return {image, size};
}

KernelInfo read_kernel(llvm::msgpack::MapDocNode& metadata) {
  KernelInfo kernel;
  kernel.max_threads = static_cast<u32>(metadata[".max_flat_workgroup_size"].getUInt());
  kernel.argument_bytes = metadata[".kernarg_segment_size"].getUInt();
  for (auto& node : metadata[".args"].getArray(/*Convert=*/true)) {
    auto& argument = node.getMap();
    const Parameter place{argument[".offset"].getUInt(), argument[".size"].getUInt()};
    const llvm::StringRef kind = argument[".value_kind"].getString();
    if (kind.starts_with("hidden_")) {
      kernel.hidden[kind.str()] = place;
    } else {
      kernel.parameters.push_back(place);
    }
  }
  return kernel;
}

std::map<std::string, KernelInfo> read_kernels(const Elf& elf, const std::byte* image) {
  std::map<std::string, KernelInfo> kernels;
  for (const auto& section : llvm::cantFail(elf.sections())) {
    if (section.sh_type == llvm::ELF::SHT_NOTE) {
      llvm::Error error = llvm::Error::success();
      for (const auto& note : elf.notes(section, error)) {
        llvm::msgpack::Document document;
        document.readFromBlob(note.getDescAsStringRef(section.sh_addralign), /*Multi=*/false);
        for (auto& node : document.getRoot().getMap()["amdhsa.kernels"].getArray()) {
          kernels[node.getMap()[".name"].getString().str()] = read_kernel(node.getMap());
        }
      }
      llvm::cantFail(std::move(error));
    } else if (section.sh_type == llvm::ELF::SHT_DYNSYM) {  // which follows the notes
      const llvm::StringRef names = llvm::cantFail(elf.getStringTableForSymtab(section));
      for (const auto& symbol : llvm::cantFail(elf.symbols(&section))) {
        llvm::StringRef name = llvm::cantFail(symbol.getName(names));
        if (!name.consume_back(".kd")) continue;
        kernels.at(name.str()).descriptor =
            reinterpret_cast<const llvm::amdhsa::kernel_descriptor_t*>(image + symbol.st_value);
      }
    }
  }
  return kernels;
}

}  // namespace

CodeObject::CodeObject(const char* bundle, const std::string& processor, GlobalMemory& memory) {
  const Elf elf = llvm::cantFail(Elf::create(find_in_bundle(bundle, processor)));
  image_ = load_segments(elf, memory);
  kernels_ = read_kernels(elf, image_.data());
  instructions_.resize(image_.size() / 4);
  disassembler_.emplace(processor, kernels_.begin()->second.width());
}

}  // namespace emulator::amd
