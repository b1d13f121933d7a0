# Every target of the repository in one project, for the compile_commands.json that .ci/tidy reads.
# It is configured with clang, and never built.

cmake_minimum_required(VERSION 3.22...3.31)
project(gradkern_lint LANGUAGES CXX CUDA)
include(../../cmake/prefixes.cmake)
include(../../cmake/testing.cmake)
find_package(CUDAToolkit REQUIRED)

# Warnings are the compilers' job. Delayed parsing skips the bodies of the templates that a file
# doesn't use, which is most of Eigen and gradkern.
add_compile_options(-w -fno-caret-diagnostics -fdelayed-template-parsing)

# clang-tidy can't read nvcc's flags, so a CUDA file gets clang's, with its own macros and paths.
# clang's CUDA wrapper includes a header that CUDA 13 has dropped.
file(TOUCH ${PROJECT_BINARY_DIR}/texture_fetch_functions.h)
set(CMAKE_INCLUDE_SYSTEM_FLAG_CUDA "-isystem ")
string(JOIN " " CMAKE_CUDA_COMPILE_OBJECT
  ${CMAKE_CXX_COMPILER} -std=c++20 -w -fno-caret-diagnostics -fdelayed-template-parsing
  --cuda-host-only -nogpulib --cuda-path=${CUDAToolkit_BIN_DIR}/.. -I${PROJECT_BINARY_DIR}
  -isystem ${CUDAToolkit_BIN_DIR}/../include/cccl <DEFINES> <INCLUDES> -c <SOURCE>)

# The extension's project adds gradkern's own, with these options.
foreach(option CUDA TEST_FIBER BUILD_TESTS BUILD_EXAMPLES BUILD_BENCHMARKS)
  set(GRADKERN_${option} ON)
endforeach()
set(Python_EXECUTABLE ${PYTORCH_PREFIX}/bin/python)
add_subdirectory(${gradkern_root}/examples/pytorch pytorch)
add_subdirectory(${gradkern_root}/tests/emulator emulator)

find_package(Eigen3 CONFIG REQUIRED)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# lint(NAME [AS_ONE_UNIT] FILES PATTERN... [FLAGS ...]) adds sources that no target above compiles.
function(lint name)
  cmake_parse_arguments(PARSE_ARGV 1 arg AS_ONE_UNIT "" "FILES;FLAGS")
  list(TRANSFORM arg_FILES PREPEND ${gradkern_root}/)
  file(GLOB sources ${arg_FILES})
  if(arg_AS_ONE_UNIT)
    gradkern_write_unit(${PROJECT_BINARY_DIR}/units/${name}.cpp ${sources})
    set(sources ${PROJECT_BINARY_DIR}/units/${name}.cpp)
  endif()
  add_library(lint_${name} OBJECT ${sources})
  target_include_directories(lint_${name} PRIVATE ${gradkern_root}/tests)
  target_compile_options(lint_${name} PRIVATE ${arg_FLAGS})
  target_link_libraries(lint_${name} PRIVATE gradkern::headers Eigen3::Eigen)
endfunction()

# The library itself, with every template parsed: once for the CPU and once for the devices.
lint(cpu AS_ONE_UNIT FILES tests/calls/*.cpp tests/typed/*.cpp
     FLAGS -DGRADKERN_TEST_CPU -fno-delayed-template-parsing)
lint(devices AS_ONE_UNIT FILES tests/calls/*.cpp
     FLAGS -DGRADKERN_TEST_FIBER -fno-delayed-template-parsing)
lint(avx512 AS_ONE_UNIT FILES tests/guest/*.hpp FLAGS -mavx2 -mf16c -fno-delayed-template-parsing)

# What hipcc and icpx compile.
lint(hip FILES tests/hip/*.cpp tests/emulator/faults/*.cpp
     FLAGS "SHELL:-x hip -include hip/new_clang.hpp" --cuda-host-only -nogpulib --rocm-path=/usr)
lint(xpu FILES tests/xpu/*.cpp tests/demo/on_device.cpp FLAGS -isystem${SYCL_PREFIX}/include)

# What scripts compile with a user's own commands.
lint(scripted FILES tests/demo/on_cpu.cpp tests/package/*.cpp tests/interop/packaged/*.cpp
     FLAGS -isystem${INTEROP_PREFIX}/include)
