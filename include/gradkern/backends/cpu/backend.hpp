#pragma once

// Every operation, for CpuContext.

#include "gradkern/backends/cpu/diagonal/diagonal.hpp"
#include "gradkern/backends/cpu/diagonal/diagonal_grad.hpp"
#include "gradkern/backends/cpu/linalg/derivatives.hpp"
#include "gradkern/backends/cpu/linalg/eigh.hpp"
#include "gradkern/backends/cpu/linalg/matrix_function.hpp"
#include "gradkern/backends/cpu/mean/mean.hpp"
#include "gradkern/backends/cpu/mean/mean_grad.hpp"
#include "gradkern/backends/cpu/runtime/context.hpp"
#include "gradkern/backends/cpu/scan/logcumsumexp.hpp"
#include "gradkern/backends/cpu/scan/logcumsumexp_grad.hpp"
#include "gradkern/backends/cpu/scan/logcumsumexp_jvp.hpp"
#include "gradkern/backends/cpu/simd/simd.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern {
namespace detail::cpu::inline GRADKERN_FLAGS {

/// Spares a file that calls eigh from compiling diagonal_grad too.
inline void run(const CpuContext& /*context*/, const EmptyMatricesProblem& problem) {
  for (std::int64_t matrix = 0; matrix < problem.batch.count; ++matrix) {
    reinterpret_cast<std::int32_t*>(problem.dx)[problem.batch.offsets(matrix)[problem.DX]] =
        status::ok;
  }
}

/// An operation that gains nothing from wider registers overloads this, and is compiled once.
template <class Problem>
void run(const CpuContext& context, const Problem& problem) {
  dispatch(context.instruction_set(), [&](auto target) { run(target, context, problem); });
}

}  // namespace detail::cpu::inline GRADKERN_FLAGS

template <>
struct backend_traits<CpuContext> {
  using Memory = detail::cpu::Memory;

  static Memory memory(const CpuContext& context) { return context.memory(); }

  template <class Problem>
  static void run([[maybe_unused]] CpuContext& context, [[maybe_unused]] const Problem& problem) {
    // With --expt-relaxed-constexpr, nvcc's device pass compiles the kernels' lambdas and crashes.
#if !defined(__CUDA_ARCH__)
    detail::cpu::run(context, problem);
#endif
  }
};

}  // namespace gradkern
