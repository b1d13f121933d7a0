// Starts wavefronts as the kernel's descriptor asks. LLVM's "User Guide for AMDGPU Backend" has the
// rules, under "Initial Kernel Execution State".

#include "amd/kernel.hpp"

#include <cstring>

#include "amd/wave.hpp"

namespace emulator::amd {

Stop Wave::run() {
  stop = Stop::none;
  for (u64 steps = 0; stop == Stop::none; ++steps) {
    const Instruction& instruction = code->at(pc);
    pc += instruction.bytes;
    try {
      if (steps == most_steps) fault("an endless loop");
      instruction.execute(*this, instruction);
    } catch (const Fault& error) {
      fault(error.what(), ": ", instruction.text);
    }
  }
  return stop;
}

namespace {

namespace hsa = llvm::amdhsa;

/// The start of hsa_kernel_dispatch_packet_t.
struct DispatchPacket {
  u16 header = 0;
  u16 dimensions = 1;
  u16 group_size[4];
  u32 grid_size[3];
};

class AmdKernel final : public Kernel {
 public:
  AmdKernel(CodeObject& code, const KernelInfo& info, bool is_gfx10)
      : code_(code), info_(info), descriptor_(*info.descriptor), is_gfx10_(is_gfx10) {
    const u32 modes = descriptor_.compute_pgm_rsrc1;
    if (AMDHSA_BITS_GET(modes, hsa::COMPUTE_PGM_RSRC1_FLOAT_DENORM_MODE_32) !=
        hsa::FLOAT_DENORM_MODE_FLUSH_NONE) {
      fault("a kernel that flushes subnormals is not known");
    }
    if (info.has(hsa::KERNEL_CODE_PROPERTY_USES_DYNAMIC_STACK)) fault("recursion is not known");
  }

  std::span<const Parameter> parameters() const override { return info_.parameters; }
  u32 max_threads() const override { return info_.max_threads; }

  void run(const Launch& launch, GlobalMemory& memory) override {
    // The compiler may widen a load of the last arguments, up to the next cache line.
    std::byte* arguments = memory.allocate((info_.argument_bytes + 63) / 64 * 64);
    write_arguments(launch, arguments);
    std::byte* packet = memory.allocate(sizeof(DispatchPacket));
    new (packet) DispatchPacket{.group_size = {static_cast<u16>(launch.threads), 1, 1, 0},
                                .grid_size = {launch.groups * launch.threads, 1, 1}};

    static std::vector<Wave> all_waves(32);
    const std::span waves(all_waves.data(), (launch.threads - 1) / info_.width() + 1);
    std::vector<std::byte> local_memory(descriptor_.group_segment_fixed_size + launch.local_bytes);
    run_work_groups(launch.groups, waves, local_memory, [&](Wave& wave, u32 index, u32 group) {
      wave.code = &code_;
      wave.global_memory = &memory;
      wave.local_memory = local_memory;
      wave.private_bytes = descriptor_.private_segment_fixed_size;
      wave.private_memory.assign(info_.width() * wave.private_bytes, poison);
      wave.halves = info_.width() / lane_count;
      wave.is_gfx10 = is_gfx10_;
      wave.pc = reinterpret_cast<u64>(&descriptor_) +
                static_cast<u64>(descriptor_.kernel_code_entry_byte_offset);
      start_scalars(wave, packet, arguments, group);
      start_vectors(wave, index * info_.width(), launch.threads);
    });
    memory.free(packet);
    memory.free(arguments);
  }

 private:
  void write_arguments(const Launch& launch, std::byte* arguments) const {
    std::ranges::copy(launch.arguments, arguments);
    // What isn't here stays poisoned.
    const std::pair<const char*, u64> known[] = {{"hidden_block_count_x", launch.groups},
                                                 {"hidden_group_size_x", launch.threads},
                                                 {"hidden_remainder_x", 0},
                                                 {"hidden_global_offset_x", 0}};
    for (const auto& [kind, value] : known) {
      const auto found = info_.hidden.find(kind);
      if (found == info_.hidden.end()) continue;
      std::memcpy(arguments + found->second.offset, &value, found->second.size);
    }
  }

  void start_scalars(Wave& wave, const std::byte* packet, const std::byte* arguments,
                     u32 group) const {
    wave.scalars.fill(0xdddddddd);
    u32 next = 0;
    const auto give = [&](int property, u32 registers, const void* pointer = nullptr) {
      if (!info_.has(property)) return;
      wave.write_scalar({Operand::Kind::scalar, next, 2}, reinterpret_cast<u64>(pointer));
      next += registers;
    };
    give(hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER, 4);
    give(hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_DISPATCH_PTR, 2, packet);
    give(hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_QUEUE_PTR, 2);
    give(hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_KERNARG_SEGMENT_PTR, 2, arguments);

    // After those come the work-group's x, y and z, and the offset of private memory.
    const u32 wanted = descriptor_.compute_pgm_rsrc2;
    next = AMDHSA_BITS_GET(wanted, hsa::COMPUTE_PGM_RSRC2_GFX6_GFX120_USER_SGPR_COUNT);
    wave.scalars[next] = group;
    std::fill_n(&wave.scalars[next + 1], 3, 0);
  }

  void start_vectors(Wave& wave, u32 first_thread, u32 threads) const {
    constexpr u32 granule = 8;
    const u32 granules = AMDHSA_BITS_GET(descriptor_.compute_pgm_rsrc1,
                                         hsa::COMPUTE_PGM_RSRC1_GRANULATED_WORKITEM_VGPR_COUNT);
    for (u32 half = 0; half < wave.halves; ++half) {
      auto& rows = wave.vectors[half];
      std::fill_n(rows.begin(), granule * (granules + 1), broadcast(~0U));
      rows[0] = make_lanes([&](u32 lane) { return first_thread + lane_count * half + lane; });
      wave.scalars[exec + half] = make_mask([&](u32 lane) { return rows[0][lane] < threads; });
      // gfx90a packs a thread's y and z beside its x.
      if (is_gfx10_) rows[1] = rows[2] = broadcast(0U);
    }
  }

  CodeObject& code_;
  const KernelInfo& info_;
  const hsa::kernel_descriptor_t& descriptor_;
  bool is_gfx10_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(CodeObject& code, const std::string& name, bool is_gfx10) {
  return std::make_unique<AmdKernel>(code, code.kernel(name), is_gfx10);
}

}  // namespace emulator::amd
