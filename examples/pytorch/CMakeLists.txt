cmake_minimum_required(VERSION 3.22...3.31)
project(gradkern_torch LANGUAGES CXX)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)

set(GRADKERN_FETCH_EIGEN ON)
add_subdirectory(../.. gradkern)

# The stable ABI needs only these two. find_package(Torch) would add PyTorch's own flags, and ask
# for the CUDA toolkit that it was built with. PyPI keeps them in the package, conda in the prefix.
find_package(Python REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND ${Python_EXECUTABLE} -c
          "import sys, importlib.util as u; print(*u.find_spec('torch').submodule_search_locations, sys.base_prefix, sep=';', end='')"
  OUTPUT_VARIABLE torch_prefixes COMMAND_ERROR_IS_FATAL ANY)
find_path(TORCH_INCLUDE_DIR torch/csrc/stable/library.h
          PATHS ${torch_prefixes} PATH_SUFFIXES include NO_DEFAULT_PATH REQUIRED)
find_library(TORCH_LIBRARY torch_cpu
             PATHS ${torch_prefixes} PATH_SUFFIXES lib NO_DEFAULT_PATH REQUIRED)

# Nearly all of the build's time goes to these files, the longest first. They see nothing of
# PyTorch, so a compiler cache keeps them when PyTorch or the glue changes.
set(kernels complex_matrices real_matrices scans means)
list(TRANSFORM kernels REPLACE ".+" "src/kernels/\\0.cpp" OUTPUT_VARIABLE sources)
add_library(gradkern_torch_kernels OBJECT ${sources})
set_target_properties(gradkern_torch_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(gradkern_torch_kernels PRIVATE gradkern::gradkern)

add_library(gradkern_torch MODULE src/operators.cpp src/operation.cpp)
target_include_directories(gradkern_torch SYSTEM PRIVATE ${TORCH_INCLUDE_DIR})
target_compile_definitions(gradkern_torch PRIVATE
  TORCH_TARGET_VERSION=0x020e000000000000  # 2.14
  GRADKERN_TORCH_CUDA=$<BOOL:${GRADKERN_CUDA}>)
target_link_libraries(gradkern_torch PRIVATE
                      gradkern_torch_kernels gradkern::gradkern ${TORCH_LIBRARY})

if(GRADKERN_CUDA)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  foreach(name ${kernels})  # the same files again, through nvcc
    file(CONFIGURE OUTPUT ${name}.cu
         CONTENT "#include \"${PROJECT_SOURCE_DIR}/src/kernels/${name}.cpp\"\n")
    target_sources(gradkern_torch_kernels PRIVATE ${PROJECT_BINARY_DIR}/${name}.cu)
  endforeach()
  target_link_libraries(gradkern_torch_kernels PUBLIC gradkern::cuda)
  # So that the installed library finds the toolkit that it was built with.
  set_target_properties(gradkern_torch PROPERTIES INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
endif()

install(TARGETS gradkern_torch DESTINATION gradkern_torch)
