#pragma once

#include <cstdint>
#include <type_traits>

#include "gradkern/backends/common/matrix_function.hpp"
#include "gradkern/backends/cpu/eigh.hpp"
#include "gradkern/backends/cpu/eigh_grad.hpp"
#include "gradkern/ops/matrix_function.hpp"

#define GRADKERN_KERNELS "gradkern/backends/cpu/matrix_function.inl"
#include "gradkern/backends/cpu/simd/for_each_target.inl"
