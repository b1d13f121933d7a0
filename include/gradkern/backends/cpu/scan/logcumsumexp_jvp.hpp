#pragma once

#include "gradkern/backends/cpu/scan/logcumsumexp.hpp"

#define GRADKERN_KERNELS "gradkern/backends/cpu/scan/logcumsumexp_jvp.inl"
#include "gradkern/backends/cpu/simd/for_each_target.inl"
