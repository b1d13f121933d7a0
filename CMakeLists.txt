cmake_minimum_required(VERSION 3.22...3.31)

set(parent_version "${CMAKE_PROJECT_VERSION}")
project(gradkern VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Forward and gradient kernels for CPU, CUDA, HIP and SYCL")
# CMake gives a parent that has no version ours, and its CPack would use that.
if(NOT PROJECT_IS_TOP_LEVEL AND parent_version STREQUAL "")
  foreach(part "" _MAJOR _MINOR _PATCH _TWEAK)
    unset(CMAKE_PROJECT_VERSION${part} CACHE)
  endforeach()
endif()

option(GRADKERN_CPU "Find Eigen, for gradkern::gradkern" ON)
option(GRADKERN_FETCH_EIGEN "Download Eigen if it is not found" ${PROJECT_IS_TOP_LEVEL})
option(GRADKERN_CUDA "Find the CUDA toolkit, for gradkern::cuda" OFF)
option(GRADKERN_HIP "Check for a HIP compiler, for gradkern::hip" OFF)
option(GRADKERN_XPU "Check for a SYCL compiler, for gradkern::xpu" OFF)
option(GRADKERN_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(GRADKERN_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(GRADKERN_BUILD_TESTS "Build the tests of each back end that is on" ${PROJECT_IS_TOP_LEVEL})
option(GRADKERN_BUILD_BENCHMARKS "Build the CPU and CUDA benchmarks, if those are on" OFF)

include(cmake/components.cmake)
include(cmake/fetch.cmake)

foreach(component cpu cuda hip xpu)
  string(TOUPPER GRADKERN_${component} enabled)
  if(${enabled})
    gradkern_find_component(${component})
    if(component STREQUAL "cpu" AND NOT gradkern_cpu_FOUND AND GRADKERN_FETCH_EIGEN)
      gradkern_fetch_eigen()
    elseif(NOT gradkern_${component}_FOUND)
      message(FATAL_ERROR "${enabled} is on, but ${gradkern_${component}_NEEDS}")
    endif()
  endif()
endforeach()

# Every target exists, and is installed, whatever the options say: a dependency need only be found
# by the project that links it.
function(gradkern_add_library name)
  add_library(gradkern_${name} INTERFACE)
  add_library(gradkern::${name} ALIAS gradkern_${name})
  set_target_properties(gradkern_${name} PROPERTIES EXPORT_NAME ${name})
  target_link_libraries(gradkern_${name} INTERFACE ${ARGN})
endfunction()

gradkern_add_library(headers)
target_include_directories(gradkern_headers INTERFACE
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(gradkern_headers INTERFACE cxx_std_20)

gradkern_add_library(gradkern gradkern::headers Eigen3::Eigen Threads::Threads)

gradkern_add_library(cuda gradkern::headers CUDA::cudart CUDA::cusolver CUDA::cublas)
gradkern_require_cuda_20(gradkern_cuda)

gradkern_add_library(hip gradkern::headers)

gradkern_add_library(xpu gradkern::headers)
# By default icpx lets a GPU divide and take roots too roughly for the error bounds.
set(can_ask_for_rounding
    $<AND:$<CXX_COMPILER_ID:IntelLLVM>,$<VERSION_GREATER_EQUAL:$<CXX_COMPILER_VERSION>,2025.3>>)
set(sycl_flags -fsycl $<${can_ask_for_rounding}:-foffload-fp32-prec-div>
                      $<${can_ask_for_rounding}:-foffload-fp32-prec-sqrt>)
target_compile_options(gradkern_xpu INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${sycl_flags}>")
target_link_options(gradkern_xpu INTERFACE ${sycl_flags})

if(GRADKERN_INSTALL)
  include(cmake/install.cmake)
endif()

if(GRADKERN_BUILD_EXAMPLES OR GRADKERN_BUILD_TESTS OR GRADKERN_BUILD_BENCHMARKS)
  include(cmake/programs.cmake)
endif()
if(GRADKERN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(GRADKERN_BUILD_EXAMPLES AND GRADKERN_CPU)
  add_subdirectory(examples)
endif()
if(GRADKERN_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
