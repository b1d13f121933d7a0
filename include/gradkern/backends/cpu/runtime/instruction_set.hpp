#pragma once

#include <string>

namespace gradkern {

/// The SIMD instructions that CPU kernels run with.
enum class InstructionSet {
  /// What the file is compiled for, in 128-bit registers: SSE2 or NEON.
  baseline,
  /// With FMA and F16C.
  avx2,
  /// The F, DQ, BW and VL subsets.
  avx512,
};

inline std::string to_string(InstructionSet set) {
  switch (set) {
    case InstructionSet::baseline:
      return "baseline";
    case InstructionSet::avx2:
      return "avx2";
    case InstructionSet::avx512:
      return "avx512";
  }
  return std::to_string(static_cast<int>(set));
}

/// Whether this processor and its operating system can run `set`.
inline bool is_supported(InstructionSet set) {
#if defined(__x86_64__) && !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__) && \
    !defined(__SYCL_DEVICE_ONLY__)
  __builtin_cpu_init();  // a context may be made before the runtime's own constructor has run
  // Not every compiler can ask for F16C, which every processor with these two has.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (set == InstructionSet::avx2) return avx2;
  if (set == InstructionSet::avx512) {
    return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  }
#endif
  return set == InstructionSet::baseline;
}

namespace detail::cpu {

inline InstructionSet widest_instruction_set() {
  if (is_supported(InstructionSet::avx512)) return InstructionSet::avx512;
  return is_supported(InstructionSet::avx2) ? InstructionSet::avx2 : InstructionSet::baseline;
}

}  // namespace detail::cpu
}  // namespace gradkern
