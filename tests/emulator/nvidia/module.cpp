// Finds the PTX in a fat binary, and the functions in that.

#include <lz4.h>
#include <zstd.h>

#include <utility>

#include "nvidia/program.hpp"

namespace emulator::nvidia {
namespace {

// NVIDIA doesn't document these. They are as nvcc 12.4 and 13.0 write them.

struct FatBinaryHeader {
  u32 magic;
  u16 version;
  u16 header_bytes;
  u64 bytes;
};

struct EntryHeader {
  static constexpr u16 ptx = 1;
  static constexpr u64 lz4 = 0x2000;
  static constexpr u64 zstd = 0x8000;
  u16 kind;
  u16 version;
  u32 header_bytes;
  u64 bytes;
  u32 compressed_bytes;
  u32 unused[5];
  u64 flags;
  u64 also_unused;
  u64 expanded_bytes;
};

std::string expand(const EntryHeader& entry, const char* data) {
  if ((entry.flags & (entry.lz4 | entry.zstd)) == 0) return {data, entry.bytes};
  std::string text(entry.expanded_bytes, '\0');
  const std::size_t found =
      (entry.flags & entry.zstd) != 0
          ? ZSTD_decompress(text.data(), text.size(), data, entry.compressed_bytes)
          : static_cast<std::size_t>(LZ4_decompress_safe(data, text.data(),
                                                         static_cast<int>(entry.compressed_bytes),
                                                         static_cast<int>(text.size())));
  if (found != text.size()) fault("the PTX could not be expanded");
  return text;
}

std::string find_ptx(const char* fat_binary) {
  const auto& header = *reinterpret_cast<const FatBinaryHeader*>(fat_binary);
  const char* end = fat_binary + header.header_bytes + header.bytes;
  for (const char* next = fat_binary + header.header_bytes; next < end;) {
    const auto& entry = *reinterpret_cast<const EntryHeader*>(next);
    if (entry.kind == entry.ptx) return expand(entry, next + entry.header_bytes);
    next += entry.header_bytes + entry.bytes;
  }
  fault("the program has no PTX; build it with -arch=sm_90, or CUDAARCHS=90");
}

std::string without_comments(const std::string& text) {
  std::string kept;
  for (std::size_t first = 0; first < text.size();) {
    const std::size_t comment = text.find("//", first);
    kept.append(text, first, comment - first);
    first = text.find('\n', comment);
  }
  return kept;
}

/// In ".entry NAME(...)" or ".func (RESULT) NAME(...)".
std::string name_in(std::string_view header) {
  std::size_t first = header.find_first_not_of(" \t", header.find(' '));
  if (header[first] == '(') first = header.find_first_not_of(' ', header.find(')') + 1);
  return std::string(header.substr(first, header.find_first_of("(\n", first) - first));
}

std::size_t closing_brace(std::string_view text, std::size_t opening) {
  std::size_t place = opening;
  for (int depth = 1; depth > 0; depth += text.at(place) == '{' ? 1 : -1) {
    place = text.find_first_of("{}", place + 1);
  }
  return place;
}

}  // namespace

Module::Module(const char* fat_binary) : text_(without_comments(find_ptx(fat_binary))) {
  const std::string_view text = text_;
  for (const std::string_view keyword : {".entry ", ".func "}) {
    for (std::size_t first = text.find(keyword); first != text.npos;) {
      std::size_t end = text.find_first_of("{;", first);
      if (text[end] == '{') {  // not only declared
        const std::size_t opening = std::exchange(end, closing_brace(text, end));
        const std::string_view header = text.substr(first, opening - first);
        functions_[name_in(header)] = {header, text.substr(opening + 1, end - opening - 1)};
      }
      first = text.find(keyword, end);
    }
  }
}

const Module::Function& Module::function(const std::string& name) const {
  const auto found = functions_.find(name);
  if (found == functions_.end()) fault("unknown function ", name);
  return found->second;
}

}  // namespace emulator::nvidia
