# Where `.ci/run conda` installs what Debian lacks. A variable of the same name in the environment
# comes first.

function(gradkern_prefix name default)
  if(DEFINED ENV{${name}})
    set(default $ENV{${name}})
  endif()
  set(${name} ${default} PARENT_SCOPE)
endfunction()

gradkern_prefix(CUDA12_PREFIX /opt/gradkern-cuda12)
gradkern_prefix(EIGEN5_PREFIX /opt/gradkern-eigen5)
gradkern_prefix(INTEROP_PREFIX /opt/gradkern-interop)
gradkern_prefix(PYTORCH_PREFIX /opt/gradkern-pytorch)
gradkern_prefix(ROCM_LIBS_PREFIX /opt/gradkern-rocm)
gradkern_prefix(SYCL_PREFIX /opt/gradkern-sycl)
