// The CUDA runtime, for a card with an H100's limits but few multiprocessors.

#include <cuda_runtime_api.h>

#include <map>
#include <optional>
#include <utility>

#include "common/machine.hpp"
#include "nvidia/warp.hpp"

#define API(name) cuda##name
#include "common/runtime_api.inl"

namespace emulator::nvidia {
namespace {

class PtxKernel final : public Kernel {
 public:
  explicit PtxKernel(Program program) : program_(std::move(program)) {}

  std::span<const Parameter> parameters() const override { return program_.parameters; }
  u32 max_threads() const override { return program_.max_threads; }

  void run(const Launch& launch, GlobalMemory& memory) override {
    static std::vector<Warp> all_warps(32);
    const std::span warps(all_warps.data(), (launch.threads - 1) / lane_count + 1);
    std::vector<std::byte> local_memory(launch.local_bytes);
    std::vector<std::byte> arguments = launch.arguments;
    run_work_groups(launch.groups, warps, local_memory, [&](Warp& warp, u32 index, u32 group) {
      warp.global_memory = &memory;
      warp.local_memory = local_memory;
      warp.arguments = arguments;
      warp.start(program_, launch, index, group);
    });
  }

 private:
  Program program_;
};

constexpr int local_bytes_without_asking = 48 << 10;
constexpr int most_local_bytes = 227 << 10;

/// What cudaFuncSetAttribute has allowed each kernel.
int& allowed_local_bytes(const void* kernel) {
  static std::map<const void*, int> allowed;
  return allowed.try_emplace(kernel, local_bytes_without_asking).first->second;
}

/// What the compiler registers for each source file.
struct FatBinary {
  int magic;
  int version;
  const char* data;
};

struct SourceFile {
  const char* fat_binary;
  std::optional<Module> module;
};

/// Of a launch in angle brackets.
struct Configuration {
  dim3 grid;
  dim3 block;
  std::size_t local_bytes;
  cudaStream_t stream;
} configuration;

}  // namespace

extern "C" {

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  if (attribute == cudaDevAttrMultiProcessorCount) return answer(value, Machine::compute_units);
  if (attribute == cudaDevAttrMaxSharedMemoryPerBlockOptin) return answer(value, most_local_bytes);
  return cudaErrorInvalidValue;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize || value > most_local_bytes) {
    return cudaErrorInvalidValue;
  }
  return answer(&allowed_local_bytes(kernel), value);
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             std::size_t local_bytes, cudaStream_t stream) {
  if (std::cmp_greater(local_bytes, allowed_local_bytes(kernel))) return cudaErrorInvalidValue;
  return launch(kernel, grid, block, arguments, local_bytes, stream);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* replay, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  return answer(replay,
                reinterpret_cast<cudaGraphExec_t>(new Graph(*reinterpret_cast<Graph*>(graph))));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t replay, cudaStream_t stream) {
  return error_of(
      machine().submit(machine().stream(stream), [graph = *reinterpret_cast<Graph*>(replay)] {
        for (const Command& command : graph) command();
      }));
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t replay) {
  return cudaGraphDestroy(reinterpret_cast<cudaGraph_t>(replay));
}

// NOLINTBEGIN(readability-identifier-naming): the compiler calls these

SourceFile* __cudaRegisterFatBinary(const FatBinary* binary) {
  return new SourceFile{binary->data, {}};
}
void __cudaRegisterFatBinaryEnd(SourceFile* /*file*/) {}
void __cudaUnregisterFatBinary(SourceFile* /*file*/) {}

void __cudaRegisterFunction(SourceFile* file, const void* handle, const char* name) {
  machine().add_kernel(handle, name, [=] {
    if (!file->module) file->module.emplace(file->fat_binary);
    return std::make_unique<PtxKernel>(file->module->compile(name));
  });
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t local_bytes,
                                     cudaStream_t stream) {
  configuration = {grid, block, local_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* local_bytes,
                                       cudaStream_t* stream) {
  *grid = configuration.grid;
  *block = configuration.block;
  *local_bytes = configuration.local_bytes;
  return answer(stream, configuration.stream);
}

cudaError_t __cudaGetKernel(const void** kernel, const void* handle) {
  return answer(kernel, handle);
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               std::size_t local_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, local_bytes, stream);
}

// NOLINTEND(readability-identifier-naming)

}  // extern "C"

}  // namespace emulator::nvidia
