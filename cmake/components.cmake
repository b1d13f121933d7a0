# What each component needs. Both this project and its installed package read this file.

include(CheckCXXSourceCompiles)

function(gradkern_compiler_has result condition)
  list(APPEND CMAKE_REQUIRED_LINK_OPTIONS ${ARGN})
  string(JOIN " " CMAKE_REQUIRED_FLAGS ${ARGN})
  check_cxx_source_compiles("#if ${condition}\nint main() {}\n#endif" ${result})
endfunction()

# The way to ask depends on the CMake that builds the user's program, so it isn't exported.
function(gradkern_require_cuda_20 target)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)  # which is when CMake learnt that nvcc has C++20
    target_compile_options(${target} INTERFACE
                           $<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>>)
  else()
    target_compile_features(${target} INTERFACE $<BUILD_INTERFACE:cuda_std_20>)
  endif()
endfunction()

# The user's own target comes first, so that a program never mixes two copies of Eigen.
function(gradkern_find_eigen found)
  set(${found} TRUE PARENT_SCOPE)
  if(TARGET Eigen3::Eigen)
    return()
  elseif(TARGET eigen)
    add_library(Eigen3::Eigen INTERFACE IMPORTED)
    target_link_libraries(Eigen3::Eigen INTERFACE eigen)
  else()
    # With no version: none suits both 3.4's package and 5's, and a refusal forgets Eigen3_DIR.
    find_package(Eigen3 CONFIG QUIET)
    if(NOT Eigen3_FOUND OR Eigen3_VERSION VERSION_LESS 3.4)
      set(${found} FALSE PARENT_SCOPE)
    endif()
  endif()
endfunction()

# Sets gradkern_<component>_FOUND, and gradkern_<component>_NEEDS for an error message.
macro(gradkern_find_component component)
  if("${component}" STREQUAL "cpu")
    if(CMAKE_CXX_COMPILER_LOADED)  # FindThreads stops a project whose only language is CUDA
      find_package(Threads REQUIRED)
    endif()
    gradkern_find_eigen(gradkern_cpu_FOUND)
    string(CONCAT gradkern_cpu_NEEDS "gradkern::gradkern needs Eigen 3.4 or 5. "
           "Install libeigen3-dev (Debian, Ubuntu) or eigen (conda, Homebrew), or set Eigen3_DIR.")
  elseif("${component}" STREQUAL "cuda")
    find_package(CUDAToolkit QUIET)
    set(gradkern_cuda_FOUND FALSE)
    if(TARGET CUDA::cusolver AND TARGET CUDA::cublas)
      set(gradkern_cuda_FOUND TRUE)
    endif()
    string(CONCAT gradkern_cuda_NEEDS "gradkern::cuda needs CUDA, with cuSOLVER and cuBLAS. "
           "Install NVIDIA's cuda-toolkit, or set CUDAToolkit_ROOT.")
  elseif("${component}" STREQUAL "hip")
    gradkern_compiler_has(GRADKERN_CXX_IS_HIP "defined(__HIPCC__)")
    set(gradkern_hip_FOUND FALSE)
    if(GRADKERN_CXX_IS_HIP OR CMAKE_HIP_COMPILER_LOADED)
      set(gradkern_hip_FOUND TRUE)
    endif()
    string(CONCAT gradkern_hip_NEEDS "gradkern::hip needs a HIP compiler. Install hipcc, from "
           "ROCm or Debian, and set CMAKE_CXX_COMPILER=hipcc or enable CMake's HIP language.")
  elseif("${component}" STREQUAL "xpu")
    gradkern_compiler_has(GRADKERN_CXX_IS_SYCL "__has_include(<sycl/sycl.hpp>)" -fsycl)
    set(gradkern_xpu_FOUND ${GRADKERN_CXX_IS_SYCL})
    string(CONCAT gradkern_xpu_NEEDS "gradkern::xpu needs a compiler with -fsycl. Install Intel's "
           "oneAPI DPC++ (dpcpp_linux-64 in conda), and set CMAKE_CXX_COMPILER=icpx.")
  else()
    set(gradkern_${component}_FOUND FALSE)
    set(gradkern_${component}_NEEDS "${component} is not one of cpu, cuda, hip and xpu")
  endif()
endmacro()
