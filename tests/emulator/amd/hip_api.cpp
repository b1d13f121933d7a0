// The HIP runtime, for the card that GRADKERN_EMULATED_CARD names.

#include <hip/hip_runtime_api.h>

#include <cstdlib>
#include <optional>
#include <utility>

#include "amd/kernel.hpp"
#include "common/machine.hpp"

#define API(name) hip##name
#include "common/runtime_api.inl"

namespace {

constexpr std::size_t most_local_bytes = std::size_t{64} << 10;

std::string card() {
  const char* name = std::getenv("GRADKERN_EMULATED_CARD");
  return name != nullptr ? name : "gfx90a";
}
bool is_gfx10() { return card().starts_with("gfx10"); }

/// What the compiler registers for each source file.
struct FatBinary {
  unsigned magic;
  unsigned version;
  const char* bundle;
};

struct Module {
  const char* bundle;
  std::optional<emulator::amd::CodeObject> code;
};

}  // namespace

extern "C" {

// NOLINTBEGIN(readability-identifier-naming): the compiler calls these

Module* __hipRegisterFatBinary(const FatBinary* binary) { return new Module{binary->bundle, {}}; }
void __hipUnregisterFatBinary(Module* /*module*/) {}

void __hipRegisterFunction(Module* module, const void* handle, const char* name) {
  machine().add_kernel(handle, name, [=] {
    if (!module->code) module->code.emplace(module->bundle, card(), machine().memory);
    return emulator::amd::make_kernel(*module->code, name, is_gfx10());
  });
}

// NOLINTEND(readability-identifier-naming)

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int /*device*/) {
  *properties = {};
  properties->warpSize = is_gfx10() ? 32 : 64;
  properties->multiProcessorCount = emulator::Machine::compute_units;
  properties->sharedMemPerBlock = most_local_bytes;
  properties->maxThreadsPerBlock = 1024;
  return hipSuccess;
}

hipError_t hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                           std::size_t local_bytes, hipStream_t stream) {
  if (local_bytes > most_local_bytes) return hipErrorInvalidValue;
  return launch(kernel, grid, block, arguments, local_bytes, stream);
}

}  // extern "C"
