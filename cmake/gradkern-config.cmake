# find_package(gradkern [COMPONENTS cpu cuda hip xpu]). With no component, cpu is required.

include("${CMAKE_CURRENT_LIST_DIR}/components.cmake")

if(NOT gradkern_FIND_COMPONENTS)
  set(gradkern_FIND_REQUIRED_cpu TRUE)
endif()

# cpu is always tried, so that asking for a device doesn't take gradkern::gradkern away.
foreach(_gradkern_component cpu ${gradkern_FIND_COMPONENTS})
  gradkern_find_component(${_gradkern_component})
  if(gradkern_FIND_REQUIRED_${_gradkern_component} AND NOT gradkern_${_gradkern_component}_FOUND)
    set(gradkern_FOUND FALSE)
    set(gradkern_NOT_FOUND_MESSAGE "${gradkern_${_gradkern_component}_NEEDS}")
    return()
  endif()
endforeach()

include("${CMAKE_CURRENT_LIST_DIR}/gradkern-targets.cmake")
gradkern_require_cuda_20(gradkern::cuda)
