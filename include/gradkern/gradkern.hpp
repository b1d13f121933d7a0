#pragma once

// Every operation on the CPU. Needs Eigen's headers and threads.

#include "gradkern/backends/cpu/backend.hpp"
#include "gradkern/interop/eigen.hpp"

// Last, because these take away what the others use.
#include "gradkern/backends/cpu/simd/macros_end.hpp"
#include "gradkern/core/macros_end.hpp"
