#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gradkern/backends/cpu/mean/plan.hpp"
#include "gradkern/backends/cpu/runtime/context.hpp"
#include "gradkern/backends/cpu/runtime/strided_copy.hpp"
#include "gradkern/backends/cpu/runtime/tiling.hpp"
#include "gradkern/backends/cpu/simd/simd.hpp"
#include "gradkern/ops/mean.hpp"

#define GRADKERN_KERNELS "gradkern/backends/cpu/mean/mean.inl"
#include "gradkern/backends/cpu/simd/for_each_target.inl"
