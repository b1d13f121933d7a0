#pragma once

// Every derivative in algorithms/.

#include <atomic>
#include <cstdint>
#include <utility>

#include "gradkern/algorithms/algorithms.hpp"
#include "gradkern/backends/cpu/linalg/matrix/matrix.hpp"

#define GRADKERN_STEPS static inline
#define GRADKERN_KERNELS "gradkern/backends/cpu/linalg/derivatives.inl"
#include "gradkern/backends/cpu/simd/for_each_target.inl"
#undef GRADKERN_STEPS
