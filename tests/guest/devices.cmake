# A sample of the suite in the emulators, built with other compilers and flags than the usual ones.

set(large_matrices "Eigh.BeyondLocalMemory/*:EighGrad.LargerOrders/*")
string(JOIN ":" device_sample
       Logcumsumexp.* Mean.* MatrixFunction.* Diagonal.Random* ${large_matrices}
       Eigh*.Known* Eigh*.NonFinite* Eigh*.Scales* Eigh*.Gaps* Eigh*.*TooL* Eigh.HardFamiliesIn*)

# emulate(CARD FILTER) runs the target `program`.
function(emulate card filter)
  add_run(${CHECK} COMMAND ${tests}/emulator/run ${card} $<TARGET_FILE:program> FILTER ${filter}
          BUDGET 42000 MATRIX_BUDGET 18000)
endfunction()

# hip_check(TYPES ... FLAGS ...)
function(hip_check)
  add_unit(kernels FILES ${calls} ${ARGN} FLAGS -O2 -fPIC "SHELL:-x hip")
  target_compile_definitions(kernels PRIVATE GRADKERN_TEST_HIP)
  add_program(program OBJECTS ${suite} ${kernels} LINK amdhip64)
  emulate(gfx90a ${device_sample})
endfunction()

# cuda_check(FILTER TYPES ... [FLAGS ...])
function(cuda_check filter)
  add_unit(kernels FILES ${calls} ${ARGN} FLAGS -O2 --Werror=all-warnings USES gradkern::cuda)
  target_compile_definitions(kernels PRIVATE GRADKERN_TEST_CUDA)
  add_program(program OBJECTS ${suite} ${kernels} LINK gradkern::cuda)
  emulate(ptx ${filter})
endfunction()

set(clang22_flags --offload-arch=gfx90a --rocm-path=/usr "SHELL:-include hip/new_clang.hpp"
                  --rocm-device-lib-path=${ROCM_LIBS_PREFIX}/lib/amdgcn/bitcode)

function(check_hip_fast_math)
  hip_check(TYPES float32 float64 FLAGS -ffast-math)
endfunction()

function(check_clang22)
  hip_check(TYPES float32 complex128 FLAGS ${clang22_flags})
endfunction()

function(check_clang22_fast_math)
  hip_check(TYPES float32 FLAGS ${clang22_flags} -ffast-math)
endfunction()

function(check_cuda_fast_math)
  cuda_check(${device_sample} TYPES float32 FLAGS --use_fast_math)
  # The card then flushes subnormals, so the oracles are linked to do so too.
  target_link_options(program PRIVATE -ffast-math)
endfunction()

function(check_cuda12)
  cuda_check(*.Known*/cuda_*:${large_matrices} TYPES float32 complex128)
endfunction()

# The only code that differs on sm_80 is the tensor cores' product of doubles.
function(check_sm_80)
  cuda_check(${large_matrices} TYPES complex128)
endfunction()
