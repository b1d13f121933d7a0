# A project that takes gradkern through FetchContent, and has Eigen in its own tree.

cmake_minimum_required(VERSION 3.22)
project(consumer VERSION 7.0 LANGUAGES CXX)
include(parent_checks.cmake)

add_library(eigen INTERFACE)
target_include_directories(eigen INTERFACE ${EIGEN_HEADERS})
if(WITH_ALIAS)  # as Eigen's own CMakeLists.txt has
  add_library(Eigen3::Eigen ALIAS eigen)
endif()
mark_as_parents_eigen(eigen)
remember_settings()

include(FetchContent)
FetchContent_Declare(gradkern GIT_REPOSITORY ${GRADKERN_URL} GIT_TAG main)
FetchContent_MakeAvailable(gradkern)
add_executable(program main.cpp)
target_link_libraries(program PRIVATE gradkern::gradkern)

expect_no_leaks()
