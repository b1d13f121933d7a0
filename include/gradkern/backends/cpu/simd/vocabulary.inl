// Each of these builds on those before it.
// clang-format off
#include "gradkern/backends/cpu/simd/pack.inl"
#include "gradkern/backends/cpu/simd/native.inl"
#include "gradkern/backends/cpu/simd/arithmetic.inl"
#include "gradkern/backends/cpu/simd/shuffle.inl"
#include "gradkern/backends/cpu/simd/memory.inl"
#include "gradkern/backends/cpu/simd/exp_log.inl"
#include "gradkern/math/special_values.inl"
#include "gradkern/math/entry.inl"
// clang-format on
