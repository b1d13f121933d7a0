# The checks of the CPU's back end. docs/testing.md has the table.

# Each unit uses one of these two, and so makes every warning an error.
add_library(with_eigen3 INTERFACE)
target_link_libraries(with_eigen3 INTERFACE Eigen3::Eigen)
add_library(with_eigen5 INTERFACE)
target_include_directories(with_eigen5 SYSTEM INTERFACE ${EIGEN5_PREFIX}/include/eigen3)
foreach(library with_eigen3 with_eigen5)
  target_compile_definitions(${library} INTERFACE GRADKERN_TEST_CPU)
  target_link_libraries(${library} INTERFACE gradkern_warnings)
endforeach()

# GoogleTest filters. The sample is for builds that run many times slower than a usual one.
set(whole_suite "*/baseline_*:*/avx*_*")
set(sample "*.Known*:*.RandomShapes*:*.NonFinite*:*.ZeroSizes/*:*.Refuses*:*.Returning*")
set(every_strategy "Heap.IsUntouchedByWarmCalls/*")

set(three_types float32 complex128 float16)
set(heap_test ${usual_objects})
list(FILTER heap_test INCLUDE REGEX /heap_test)

function(check_headers_gcc)
  gradkern_check_header(main_header gradkern.hpp with_eigen3)
  gradkern_check_header(eigen_header interop/eigen.hpp with_eigen3)

  # These compile alone too, but leave the macros to the public header that includes them.
  set(library ${gradkern_root}/include/gradkern)
  file(GLOB headers RELATIVE ${library} ${library}/core/*.hpp ${library}/ops/*.hpp
                                        ${library}/interop/*.hpp ${library}/algorithms/*.hpp)
  foreach(header ${headers} backends/device/backend.hpp)
    string(MAKE_C_IDENTIFIER ${header} name)
    add_unit(${name} FILES gradkern/${header} USES with_eigen5)
  endforeach()
endfunction()

function(check_headers_clang14)
  gradkern_check_header(main_header gradkern.hpp with_eigen5)
  gradkern_check_header(eigen_header interop/eigen.hpp with_eigen5)
endfunction()

function(check_headers_aarch64)
  gradkern_check_header(main_header gradkern.hpp with_eigen3)
  target_compile_options(main_header PRIVATE --target=aarch64-linux-gnu -ffast-math)
endfunction()

function(check_eigen5)
  add_unit(eigen_test FILES interop/eigen_test.cpp FLAGS -O0 USES with_eigen5 GTest::gtest)
  add_program(program OBJECTS ${eigen_test} LINK GTest::gtest_main)
  add_run(eigen5 COMMAND program FILTER *)
endfunction()

function(check_clang)
  add_unit(kernels FILES ${calls} TYPES float64 complex64 bfloat16
           FLAGS -O2 -ffast-math USES with_eigen5)
  add_program(program OBJECTS ${suite} ${kernels} LINK -ffast-math)
  add_run(clang COMMAND program FILTER ${whole_suite} BUDGET 100000)
endfunction()

function(check_native)
  # The contexts come from a file without the flags.
  list(FILTER calls EXCLUDE REGEX /device.cpp)
  add_unit(contexts FILES calls/device.cpp TYPES ${three_types} FLAGS -O1 USES with_eigen3)
  add_unit(kernels FILES ${calls} TYPES ${three_types}
           FLAGS -O2 -march=native -ffast-math -fno-exceptions USES with_eigen3)
  add_program(program OBJECTS ${suite} ${contexts} ${kernels} LINK -ffast-math)
  add_run(native COMMAND program FILTER ${whole_suite}-*Refus* BUDGET 100000)
  add_test(NAME refusal_aborts
           COMMAND ${PROJECT_SOURCE_DIR}/expect_abort "gradkern::mean: axes [0, 0] repeats axis 0"
                   $<TARGET_FILE:program> --gtest_filter=Mean.RefusesARepeatedAxis/*)

  # The usual test program, with those kernels in front, where the linker prefers their copies of
  # inline functions. Their entry points are weakened, so an old processor should meet none of them.
  add_custom_command(OUTPUT bystander.o COMMAND ${CMAKE_OBJCOPY} --weaken ${kernels} bystander.o
                     DEPENDS kernels ${kernels})
  add_program(mixed OBJECTS ${PROJECT_BINARY_DIR}/bystander.o ${suite} ${usual_objects})
  set(filter "${every_strategy}_float32:*.Known*:Refusal.*:CpuContext.StartsWith*")
  add_run(nehalem COMMAND qemu-x86_64 -cpu Nehalem $<TARGET_FILE:mixed>
          FILTER ${filter}-*/avx* BUDGET 3000)
  add_run(haswell COMMAND qemu-x86_64 -cpu Haswell,check=off $<TARGET_FILE:mixed>
          FILTER ${filter}-*/baseline*:*/avx512* BUDGET 3000)
endfunction()

# The first library makes the contexts, and each has some of the operations.
function(check_shared)
  set(first_files ${tests}/calls/device.cpp ${tests}/calls/diagonal.cpp ${tests}/calls/eigh.cpp)
  list(REMOVE_ITEM calls ${first_files})
  add_unit(exported FILES ${first_files} TYPES ${three_types} FLAGS -O0 -fPIC USES with_eigen5)
  add_unit(hidden FILES ${calls} TYPES ${three_types}
           FLAGS -O0 -fPIC -fvisibility=hidden USES with_eigen5)
  add_library(first SHARED ${exported})
  add_library(second SHARED ${hidden})
  add_program(program OBJECTS ${suite} ${heap_test} LINK first second)
  add_run(shared COMMAND program FILTER ${sample}:${every_strategy} BUDGET 3000)
  add_test(NAME no_global_state COMMAND ${PROJECT_SOURCE_DIR}/expect_no_globals ${exported} ${hidden})
endfunction()

function(check_address)
  set(sanitize -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_unit(kernels FILES ${calls} TYPES ${three_types} uint8 packed8
           FLAGS -O1 -gline-tables-only ${sanitize} USES with_eigen3)
  add_program(program OBJECTS ${kernels} ${suite} ${heap_test} LINK ${sanitize})
  add_run(address COMMAND program FILTER ${whole_suite} BUDGET 20000)
endfunction()

function(check_thread)
  add_unit(kernels FILES ${calls} cpu/context_test.cpp cpu/scheduler_test.cpp TYPES float32
           FLAGS -O1 -gline-tables-only -fsanitize=thread USES with_eigen3 GTest::gtest)
  add_program(program OBJECTS ${kernels} ${suite} LINK -fsanitize=thread)
  add_run(thread COMMAND program BUDGET 9000000
          FILTER CpuContext.*:Scheduler.*:Workspace.*:*.Large*Orders/avx2_*)
endfunction()

function(check_aarch64)
  file(GLOB support_files ${tests}/support/*/*.cpp)
  file(GLOB ops_files ${tests}/ops/*.cpp)
  add_unit(support FILES ${support_files} FLAGS -O1 USES gradkern_warnings GTest::gtest)
  add_unit(ops FILES ${ops_files} FLAGS -O0 USES gradkern_warnings GTest::gtest)
  add_unit(kernels FILES ${calls} TYPES ${three_types} FLAGS -O2 USES with_eigen3)
  add_program(program OBJECTS ${support} ${ops} ${kernels})
  add_run(aarch64 COMMAND program FILTER ${sample}-*/avx*:Refusal.* BUDGET 3000)
  add_run(aarch64_large COMMAND program FILTER *.NonFiniteInput*/baseline_float32 BUDGET 45000)
endfunction()

# The widest kernels on any processor with AVX2: without their target, and with imitated intrinsics.
function(check_avx512)
  set(targets include/gradkern/backends/cpu/simd/for_each_target.inl)
  file(READ ${gradkern_root}/${targets} code)
  string(REGEX REPLACE ",?avx512f,avx512dq,avx512bw,avx512vl" "" code "${code}")
  file(CONFIGURE OUTPUT ${targets} CONTENT "@code@" @ONLY)

  add_unit(kernels FILES guest/imitated_avx512.hpp ${calls} TYPES ${three_types}
           FLAGS -O1 -mavx2 -mfma -mf16c -Wno-psabi USES with_eigen3)
  target_include_directories(kernels BEFORE PRIVATE ${PROJECT_BINARY_DIR}/include)
  add_program(program OBJECTS ${suite} ${kernels})
  add_run(avx512 COMMAND program FILTER */avx512_* BUDGET 42000)
endfunction()
