#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "gradkern/backends/cpu/mean/plan.hpp"
#include "gradkern/backends/cpu/runtime/context.hpp"
#include "gradkern/backends/cpu/runtime/stream_writer.hpp"
#include "gradkern/backends/cpu/runtime/strided_copy.hpp"
#include "gradkern/backends/cpu/runtime/tiling.hpp"
#include "gradkern/backends/cpu/simd/simd.hpp"
#include "gradkern/ops/mean.hpp"

#define GRADKERN_KERNELS "gradkern/backends/cpu/mean/mean_grad.inl"
#include "gradkern/backends/cpu/simd/for_each_target.inl"
