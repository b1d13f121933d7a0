#pragma once

#include <cstdint>
#include <type_traits>

#include "gradkern/backends/common/matrix_function.hpp"
#include "gradkern/backends/cpu/linalg/eigh.hpp"
#include "gradkern/backends/cpu/linalg/eigh_grad.hpp"
#include "gradkern/ops/matrix_function.hpp"

#define GRADKERN_KERNELS "gradkern/backends/cpu/linalg/matrix_function.inl"
#include "gradkern/backends/cpu/simd/for_each_target.inl"

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS {

template <class T, class F>
void run(const CpuContext& context, const MatrixFunctionProblem<T, F>& problem) {
  // Enough that waking the threads three times for each slice costs nothing.
  constexpr std::int64_t slice_bytes = std::int64_t{32} << 20;
  const ComposedFunction<T, F> composed(problem, slice_bytes);
  const Workspace workspace = context.workspace(composed.workspace_bytes());
  composed.run(workspace.slice(), [&](const auto& step) {
    dispatch(context.instruction_set(), [&](auto target) { run(target, context, step); });
  });
}

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS
