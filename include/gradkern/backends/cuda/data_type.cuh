#pragma once

#include <library_types.h>

#include "gradkern/core/element.hpp"

namespace gradkern::detail::cuda {

template <class T>
inline constexpr cudaDataType data_type =
    ComplexFormat<T> ? (sizeof(T) == 8 ? CUDA_C_32F : CUDA_C_64F)
                     : (sizeof(T) == 4 ? CUDA_R_32F : CUDA_R_64F);

}  // namespace gradkern::detail::cuda
