# A project that has gradkern as a git submodule, and imports Eigen.

cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)
include(parent_checks.cmake)

find_package(Eigen3 REQUIRED)
mark_as_parents_eigen(Eigen3::Eigen)
remember_settings()

add_subdirectory(extern/gradkern)
add_executable(program main.cpp)
target_link_libraries(program PRIVATE gradkern::gradkern)

expect_no_leaks()
