// Every derivative. The back end defines GRADKERN_STEPS, which begins the declaration of a `run`.

// Each of these builds on those before it.
// clang-format off
#include "gradkern/math/matrix_function_steps.inl"
#include "gradkern/algorithms/derivative.inl"
#include "gradkern/algorithms/status.inl"
#include "gradkern/algorithms/gaps.inl"
// clang-format on

#include "gradkern/algorithms/eigh_grad.inl"
#include "gradkern/algorithms/eigh_jvp.inl"
#include "gradkern/algorithms/matrix_function.inl"
