# Two libraries that stand in for the runtimes of HIP and CUDA, and interpret the kernels. See `run`.

cmake_minimum_required(VERSION 3.22...3.31)
project(gradkern_emulator LANGUAGES C CXX)

find_package(LLVM 22.1 CONFIG QUIET PATHS /usr/lib/llvm-22)
find_package(CUDAToolkit QUIET)
find_package(Eigen3 CONFIG REQUIRED)
find_path(hip_headers hip/hip_runtime_api.h)

function(add_emulator name folder)
  file(GLOB sources CONFIGURE_DEPENDS common/*.cpp ${folder}/*.cpp)
  add_library(${name} SHARED ${sources})
  target_include_directories(${name} PRIVATE .)
  target_compile_features(${name} PRIVATE cxx_std_20)
  # Integers wrap, and each operation rounds once, as on a card.
  target_compile_options(${name} PRIVATE -fwrapv -ffp-contract=off
    -O2 -march=native -fno-math-errno -fno-trapping-math
    $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>
    -fvisibility-inlines-hidden -fno-semantic-interposition
    -Wall -Wextra -Wconversion -Wshadow $<$<BOOL:$ENV{GRADKERN_WERROR}>:-Werror>)
endfunction()

if(LLVM_FOUND AND hip_headers)
  add_emulator(emulated_hip amd)
  target_include_directories(emulated_hip SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${hip_headers})
  target_compile_definitions(emulated_hip PRIVATE __HIP_PLATFORM_AMD__)
  target_link_libraries(emulated_hip PRIVATE LLVM)
endif()

if(CUDAToolkit_FOUND)
  add_emulator(emulated_cuda nvidia)
  target_include_directories(emulated_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(emulated_cuda PRIVATE Eigen3::Eigen zstd lz4)
endif()
