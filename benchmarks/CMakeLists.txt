# The libraries that speed/native.py loads. A run builds those that it needs; `all` has the float ones.

set(GRADKERN_OTHER_HEADERS "" CACHE PATH "Another version's include folder, to time beside this one")

function(gradkern_add_contender name source backend)
  add_library(${name} MODULE speed/cpp/${source})
  target_link_libraries(${name} PRIVATE ${backend} gradkern_program)
  # Hidden, so that calls are direct, as they are in a program.
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
endfunction()

# Compiles the source once for each family of operations and element type. Further arguments are
# include folders that take the place of this tree's.
function(gradkern_add_kernels prefix source backend)
  set(types float16 bfloat16 float32 float64 complex64 complex128 uint8)
  set(elements gk::float16 gk::bfloat16 float double std::complex<float> std::complex<double>
               std::uint8_t)
  foreach(family diagonal eigh logcumsumexp mean)
    foreach(type element IN ZIP_LISTS types elements)
      set(name ${prefix}_${family}_${type})
      gradkern_add_contender(${name} ${source} ${backend})
      target_compile_definitions(${name} PRIVATE FAMILY=${family} "ELEMENT=${element}")
      target_include_directories(${name} BEFORE PRIVATE ${ARGN})
      if(ARGN OR NOT type STREQUAL "float32")
        set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
      endif()
      # clang-tidy reads a file once for each of its compile commands.
      if(NOT name MATCHES "^gradkern_.*_mean_float32$")
        set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
      endif()
    endforeach()
  endforeach()
endfunction()

function(gradkern_add_device device source backend)
  gradkern_add_kernels(gradkern_${device} ${source} ${backend})
  if(GRADKERN_OTHER_HEADERS)
    gradkern_add_kernels(other_${device} ${source} ${backend} ${GRADKERN_OTHER_HEADERS})
  endif()
endfunction()

if(GRADKERN_CPU)
  gradkern_add_device(cpu gradkern.cpp gradkern::gradkern)
  foreach(peer eigen floor)
    gradkern_add_contender(peer_${peer} ${peer}.cpp gradkern::gradkern)
    target_compile_options(peer_${peer} PRIVATE -march=native -DNDEBUG)
  endforeach()

  # scripts/costs compiles these itself, to time the compiler.
  add_executable(gradkern_costs costs/eigen_solver.cpp costs/kernel.cpp costs/measure.cpp)
  target_link_libraries(gradkern_costs PRIVATE gradkern::gradkern gradkern_program)
endif()

if(GRADKERN_CUDA)
  gradkern_add_device(cuda gradkern.cu gradkern::cuda)
  gradkern_add_contender(peer_cusolver cusolver.cu gradkern::cuda)
  gradkern_add_contender(peer_card card.cu gradkern::cuda)
endif()
