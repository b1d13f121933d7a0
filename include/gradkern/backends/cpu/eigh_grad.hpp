#pragma once

#include <atomic>
#include <bit>
#include <cstdint>

#include "gradkern/backends/cpu/matrix/matrix.hpp"
#include "gradkern/ops/eigh_grad.hpp"

#define GRADKERN_KERNELS "gradkern/backends/cpu/eigh_grad.inl"
#include "gradkern/backends/cpu/simd/for_each_target.inl"
