#pragma once

// What the eigenvalue kernels and their gradients share.

#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

#include "gradkern/backends/cpu/linalg/matrix/team.hpp"
#include "gradkern/backends/cpu/linalg/tuning.hpp"
#include "gradkern/backends/cpu/simd/simd.hpp"
#include "gradkern/ops/matrix_batch.hpp"

#define GRADKERN_KERNELS "gradkern/backends/cpu/linalg/matrix/matrix.inl"
#include "gradkern/backends/cpu/simd/for_each_target.inl"
