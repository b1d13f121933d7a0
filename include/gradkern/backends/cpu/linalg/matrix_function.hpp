#pragma once

#include <cstdint>

#include "gradkern/algorithms/matrix_function.hpp"
#include "gradkern/backends/cpu/linalg/derivatives.hpp"
#include "gradkern/backends/cpu/linalg/eigh.hpp"

#define GRADKERN_KERNELS "gradkern/backends/cpu/linalg/matrix_function.inl"
#include "gradkern/backends/cpu/simd/for_each_target.inl"
