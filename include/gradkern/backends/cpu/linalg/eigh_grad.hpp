#pragma once

#include <cstdint>

#include "gradkern/backends/cpu/linalg/eigenbasis/eigenbasis.hpp"
#include "gradkern/ops/eigh_grad.hpp"

#define GRADKERN_KERNELS "gradkern/backends/cpu/linalg/eigh_grad.inl"
#include "gradkern/backends/cpu/simd/for_each_target.inl"
