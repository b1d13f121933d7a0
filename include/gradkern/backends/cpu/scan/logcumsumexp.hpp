#pragma once

#include "gradkern/backends/cpu/runtime/context.hpp"
#include "gradkern/backends/cpu/scan/plan.hpp"
#include "gradkern/backends/cpu/simd/simd.hpp"
#include "gradkern/ops/logcumsumexp.hpp"

#define GRADKERN_KERNELS "gradkern/backends/cpu/scan/logcumsumexp.inl"
#include "gradkern/backends/cpu/simd/for_each_target.inl"
