# The toolchain of the check `cuda12`: conda's CUDA 12, whose headers and libraries nvcc doesn't find.

include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/prefixes.cmake)

set(CUDAToolkit_ROOT ${CUDA12_PREFIX}/targets/x86_64-linux)
set(CUDAToolkit_BIN_DIR ${CUDAToolkit_ROOT}/bin)
set(CMAKE_CUDA_COMPILER ${CUDA12_PREFIX}/bin/nvcc)
set(CMAKE_CUDA_FLAGS_INIT "-I${CUDAToolkit_ROOT}/include -L${CUDAToolkit_ROOT}/lib")
