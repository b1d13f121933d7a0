#pragma once

// What the derivatives of eigh and of matrix functions share.

#include <atomic>
#include <cstdint>

#include "gradkern/backends/cpu/linalg/matrix/matrix.hpp"

#define GRADKERN_KERNELS "gradkern/backends/cpu/linalg/eigenbasis/eigenbasis.inl"
#include "gradkern/backends/cpu/simd/for_each_target.inl"
