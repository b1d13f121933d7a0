#pragma once

// What algorithms.inl needs, which can't include it from inside a namespace.

#include <cstdint>
#include <type_traits>

#include "gradkern/algorithms/headroom.hpp"
#include "gradkern/algorithms/matrix_function.hpp"
#include "gradkern/ops/eigh_grad.hpp"
#include "gradkern/ops/eigh_jvp.hpp"
#include "gradkern/ops/matrix_function.hpp"
