# The suite (support/ and ops/) is compiled once, by the host's compiler. Each back end compiles
# calls/, typed/ and the folder of its own name, and links the suite.

option(GRADKERN_TEST_FIBER "Test the device kernels on the host, with Boost.Context" OFF)
set(GRADKERN_TEST_SUITE_FROM "" CACHE PATH "A finished build, whose compiled suite this one links")

include(../cmake/testing.cmake)
gradkern_find_googletest()

add_library(gradkern_test_program INTERFACE)
target_include_directories(gradkern_test_program INTERFACE .)
target_link_libraries(gradkern_test_program INTERFACE gradkern_program GTest::gtest)

if(GRADKERN_TEST_SUITE_FROM)
  file(STRINGS ${GRADKERN_TEST_SUITE_FROM}/tests/suite_objects.txt suite)
else()
  file(GLOB sources CONFIGURE_DEPENDS support/*/*.cpp ops/*.cpp)
  add_library(gradkern_test_suite OBJECT ${sources})
  target_link_libraries(gradkern_test_suite PRIVATE gradkern_test_program)
  # The oracles need IEEE arithmetic, and icpx 2025.3's loop optimiser miscompiles running sums.
  target_compile_options(gradkern_test_suite PRIVATE
    "$<$<CXX_COMPILER_ID:IntelLLVM>:SHELL:-fp-model=precise -mllvm -loopopt=0>"
    "$<$<BOOL:${GRADKERN_CXX_IS_HIP}>:SHELL:-x c++>")
  set(suite $<TARGET_OBJECTS:gradkern_test_suite>)
  file(GENERATE OUTPUT suite_objects.txt CONTENT "$<JOIN:${suite},\n>\n")
endif()

# CTest sees only the process, so GoogleTest reports its cases under the same name.
function(gradkern_add_gtest name)
  add_test(NAME ${name} COMMAND ${ARGN} --gtest_output=xml:${PROJECT_BINARY_DIR}/reports/${name}.xml)
endfunction()

function(gradkern_add_test backend name filter)
  gradkern_add_gtest(${backend}.${name} gradkern_test_${backend} --gtest_filter=${filter})
  set_tests_properties(${backend}.${name} PROPERTIES
                       SKIP_RETURN_CODE 77 SKIP_REGULAR_EXPRESSION "Running 0 tests")
endfunction()

# A process for each operation, not for each case: a device's start-up takes longer than most cases.
function(gradkern_add_tests backend)
  set(suites Eigh EighGrad EighJvp MatrixFunction Logcumsumexp Mean Diagonal Huge)
  foreach(name ${suites})
    gradkern_add_test(${backend} ${name} ${name}.*)
  endforeach()
  set_tests_properties(${backend}.Huge PROPERTIES LABELS huge RUN_SERIAL TRUE)
  gradkern_add_test(${backend} Typed Typed*)
  if(backend MATCHES "cuda|hip|xpu")
    gradkern_add_test(${backend} NoDevice NoDevice.*)
    set(hide_devices CUDA_VISIBLE_DEVICES=-1 HIP_VISIBLE_DEVICES=-1 ONEAPI_DEVICE_SELECTOR=!*:*)
    set_tests_properties(${backend}.NoDevice PROPERTIES ENVIRONMENT "${hide_devices}")
    list(APPEND suites NoDevice)
  endif()
  list(JOIN suites ".*:" others)
  gradkern_add_test(${backend} Rest -${others}.*:Typed*)
endfunction()

# calls/ is compiled as two units, so that the kernels which several operations share are built once.
file(GLOB matrices CONFIGURE_DEPENDS calls/eigh*.cpp calls/matrix*.cpp)
file(GLOB tensors CONFIGURE_DEPENDS calls/*.cpp)
list(REMOVE_ITEM tensors ${matrices})

# Each unit ends with its typed tests. They add no kernel, so a compiler's device passes skip them.
set(unit_template [[
@includes@
#if !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__) && !defined(__SYCL_DEVICE_ONLY__)
#include "typed/@unit@_test.cpp"
#endif
]])

function(gradkern_test_backend backend)
  file(GLOB sources CONFIGURE_DEPENDS ${backend}/*.cpp ${backend}/*.cu)
  if(backend MATCHES "cuda|hip")
    list(APPEND sources stream_runtime/context_test.cpp)
  endif()
  foreach(unit tensors matrices)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/calls/${unit}.cpp)
    if(backend STREQUAL "cuda")
      cmake_path(REPLACE_EXTENSION source .cu)
    endif()
    list(TRANSFORM ${unit} REPLACE ".*/(calls/.*)" "#include \"\\1\"\n" OUTPUT_VARIABLE lines)
    string(JOIN "" includes ${lines})
    file(CONFIGURE OUTPUT ${source} CONTENT "${unit_template}" @ONLY)
    list(PREPEND sources ${source})
  endforeach()
  string(TOUPPER GRADKERN_TEST_${backend} define)
  add_library(gradkern_test_${backend}_calls OBJECT ${sources})
  target_compile_definitions(gradkern_test_${backend}_calls PRIVATE ${define})
  target_link_libraries(gradkern_test_${backend}_calls PRIVATE gradkern_test_program ${ARGN})

  # The suite goes first, so that the linker keeps its copies of the inline functions.
  add_executable(gradkern_test_${backend} ${suite} $<TARGET_OBJECTS:gradkern_test_${backend}_calls>)
  target_link_libraries(gradkern_test_${backend} PRIVATE GTest::gtest ${ARGN})
  set_target_properties(gradkern_test_${backend} PROPERTIES OUTPUT_NAME test_${backend})
  gradkern_add_tests(${backend})
endfunction()

if(GRADKERN_CPU)
  gradkern_test_backend(cpu gradkern::gradkern)
  file(GENERATE OUTPUT cpu_objects.txt  # for guest/
       CONTENT "$<JOIN:$<TARGET_OBJECTS:gradkern_test_cpu_calls>,\n>\n")

  file(GLOB sources CONFIGURE_DEPENDS core/*.cpp)
  add_executable(gradkern_test_core ${sources})
  target_link_libraries(gradkern_test_core PRIVATE gradkern_test_program gradkern::gradkern GTest::gtest_main)
  set_target_properties(gradkern_test_core PROPERTIES OUTPUT_NAME test_core)
  gradkern_add_gtest(core gradkern_test_core)

  file(GLOB sources CONFIGURE_DEPENDS interop/*.cpp)
  add_executable(gradkern_test_interop ${sources})
  target_link_libraries(gradkern_test_interop PRIVATE gradkern_test_program gradkern::gradkern GTest::gtest_main)
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O0)  # they run for no time
  set_target_properties(gradkern_test_interop PROPERTIES OUTPUT_NAME test_interop)
  gradkern_add_gtest(interop gradkern_test_interop)

  file(GLOB sources CONFIGURE_DEPENDS compile_errors/*.cpp)
  foreach(source ${sources})
    cmake_path(GET source STEM name)
    add_test(NAME compile_error.${name} COMMAND ${CMAKE_COMMAND}
      -DCOMPILER=${CMAKE_CXX_COMPILER} -DSOURCE=${source}
      "-DINCLUDES=$<TARGET_PROPERTY:gradkern_test_core,INCLUDE_DIRECTORIES>"
      -P ${PROJECT_SOURCE_DIR}/cmake/expect_compile_error.cmake)
  endforeach()
endif()

if(GRADKERN_TEST_FIBER)
  find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
  gradkern_test_backend(fiber Boost::context)
endif()
if(GRADKERN_CUDA)
  gradkern_test_backend(cuda gradkern::cuda)
  gradkern_check_header(gradkern_test_cuda_header cuda.cuh gradkern::cuda)
endif()
if(GRADKERN_HIP)
  # hipcc 5.2 crashes on GoogleTest's std::map, unless it compiles the file as plain C++.
  set_source_files_properties(stream_runtime/context_test.cpp PROPERTIES COMPILE_OPTIONS "-x;c++")
  gradkern_test_backend(hip gradkern::hip)
  gradkern_check_header(gradkern_test_hip_header hip.hpp gradkern::hip)
endif()
if(GRADKERN_XPU)
  # The device then compiles each kernel at its first launch, not all of them at once.
  add_library(gradkern_test_xpu_flags INTERFACE)
  set(flags -fsycl-device-code-split=per_kernel)
  target_compile_options(gradkern_test_xpu_flags INTERFACE ${flags})
  target_link_options(gradkern_test_xpu_flags INTERFACE ${flags})
  gradkern_test_backend(xpu gradkern::xpu gradkern_test_xpu_flags)
  gradkern_check_header(gradkern_test_xpu_header xpu.hpp gradkern::xpu)
endif()
