# The libraries that native.py loads. It builds those that a run needs; `all` has the float ones.

# The source is compiled once for each group of kernels and element type.
function(gradkern_add_contender contender kernels type element)
  set(name ${contender}_${kernels}_${type})
  add_library(${name} MODULE ${contender}.cpp)
  target_link_libraries(${name} PRIVATE gradkern::gradkern gradkern_program)
  target_compile_definitions(${name} PRIVATE KERNELS=${kernels} "ELEMENT=${element}")
  # Hidden, so that calls are direct, as they are in a program.
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  if(NOT type STREQUAL "float32")
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  if(NOT contender STREQUAL "gradkern")
    target_compile_options(${name} PRIVATE -march=native -DNDEBUG)
  endif()
endfunction()

set(types float16 bfloat16 float32 float64 complex64 complex128 uint8)
set(elements gk::float16 gk::bfloat16 float double std::complex<float> std::complex<double>
             std::uint8_t)
foreach(kernels diagonal eigh logcumsumexp mean)
  foreach(type element IN ZIP_LISTS types elements)
    gradkern_add_contender(gradkern ${kernels} ${type} ${element})
  endforeach()
endforeach()

# Eigen is slow to compile, so the other types are compared with the frameworks alone.
gradkern_add_contender(eigen all float32 float)
gradkern_add_contender(floor all float32 float)
