// Each of these builds on those before it.
// clang-format off
#include "gradkern/math/eigh_steps.inl"
#include "gradkern/math/one_thread.inl"
#include "gradkern/backends/cpu/linalg/matrix/entries.inl"
#include "gradkern/backends/cpu/linalg/matrix/lanes.inl"
#include "gradkern/backends/cpu/linalg/matrix/lane_product.inl"
#include "gradkern/backends/cpu/linalg/matrix/copy.inl"
#include "gradkern/backends/cpu/linalg/matrix/hermitian.inl"
#include "gradkern/backends/cpu/linalg/matrix/product.inl"
// clang-format on
