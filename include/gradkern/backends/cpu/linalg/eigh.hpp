#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <utility>

#include "gradkern/backends/cpu/linalg/matrix/matrix.hpp"
#include "gradkern/ops/eigh.hpp"

#define GRADKERN_KERNELS "gradkern/backends/cpu/linalg/eigh.inl"
#include "gradkern/backends/cpu/simd/for_each_target.inl"
