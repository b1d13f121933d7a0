#pragma once

#include "gradkern/backends/cpu/context.hpp"
#include "gradkern/backends/cpu/simd/simd.hpp"
#include "gradkern/ops/eigh.hpp"

#define GRADKERN_KERNELS "gradkern/backends/cpu/eigh.inl"
#include "gradkern/backends/cpu/simd/for_each_target.inl"
