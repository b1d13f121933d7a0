# A user's project. It takes gradkern from SOURCE as a subdirectory, or else from an installation.

cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

set(COMPONENT cpu CACHE STRING "cpu, cuda, hip or xpu")
if(COMPONENT STREQUAL "cuda")
  enable_language(CUDA)
  set_source_files_properties(main.cpp PROPERTIES LANGUAGE CUDA)
endif()

if(SOURCE)
  set(before "${CMAKE_CXX_FLAGS};${CMAKE_BUILD_TYPE};${CMAKE_CXX_STANDARD}")
  add_subdirectory(${SOURCE} gradkern)
  get_directory_property(folders DIRECTORY ${SOURCE} SUBDIRECTORIES)
  get_directory_property(options COMPILE_OPTIONS)
  if(folders OR options
     OR NOT before STREQUAL "${CMAKE_CXX_FLAGS};${CMAKE_BUILD_TYPE};${CMAKE_CXX_STANDARD}")
    message(FATAL_ERROR "gradkern added programs or settings to its parent: ${folders} ${options}")
  endif()
else()
  find_package(gradkern 0.1 REQUIRED COMPONENTS ${COMPONENT})
endif()

add_executable(consumer main.cpp)
if(COMPONENT STREQUAL "cpu")
  target_link_libraries(consumer PRIVATE gradkern::gradkern)
else()
  target_link_libraries(consumer PRIVATE gradkern::${COMPONENT})
endif()
