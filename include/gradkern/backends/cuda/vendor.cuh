#pragma once

#include "gradkern/backends/cuda/blas.cuh"
#include "gradkern/backends/cuda/solver.cuh"

template <>
struct gradkern::vendor_library<gradkern::detail::cuda::Runtime> : detail::cuda::Solver,
                                                                   detail::cuda::Blas {
  static constexpr bool available = true;
};
