// Each of these builds on those before it.
// clang-format off
#include "gradkern/math/eigh_steps.inl"
#include "gradkern/backends/cpu/matrix/entries.inl"
#include "gradkern/backends/cpu/matrix/lanes.inl"
#include "gradkern/backends/cpu/matrix/copy.inl"
#include "gradkern/backends/cpu/matrix/hermitian.inl"
#include "gradkern/backends/cpu/matrix/product.inl"
// clang-format on
