# How this project's own tests, examples and benchmarks are built. None of it reaches a user.

option(GRADKERN_WERROR "Make warnings in gradkern's own programs errors" OFF)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
if(GRADKERN_CUDA)
  enable_language(CUDA)
endif()

add_library(gradkern_warnings INTERFACE)
set(cxx_flags -Wall -Wextra -Wconversion -Wshadow $<$<BOOL:${GRADKERN_WERROR}>:-Werror>)
set(cuda_flags ${cxx_flags})
list(TRANSFORM cuda_flags REPLACE "-W" "-Xcompiler=-W")
list(APPEND cuda_flags $<$<BOOL:${GRADKERN_WERROR}>:--Werror=all-warnings>)
target_compile_options(gradkern_warnings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>"
  "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")

add_library(gradkern_program INTERFACE)
target_link_libraries(gradkern_program INTERFACE gradkern::headers gradkern_warnings)
# What the speed figures assume of a user's build, in place of Release's -O3.
target_compile_options(gradkern_program INTERFACE $<$<NOT:$<CONFIG:Debug>>:-O2>)
