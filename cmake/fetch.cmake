# Pinned copies of what the system lacks. Without a network, point FETCHCONTENT_SOURCE_DIR_EIGEN
# or _GOOGLETEST at the sources.

include(FetchContent)

function(gradkern_fetch_eigen)
  message(STATUS "gradkern: Eigen 3.4 or 5 was not found, so fetching 3.4.0")
  # SOURCE_SUBDIR names no folder: Eigen's own build would add its tests and options to this one.
  FetchContent_Declare(eigen
    GIT_REPOSITORY https://gitlab.com/libeigen/eigen.git
    GIT_TAG 3147391d946bb4b6c68edd901f2add6ac1f31f8c
    SOURCE_SUBDIR headers-only)
  FetchContent_MakeAvailable(eigen)
  if(NOT TARGET Eigen3::Eigen)  # which an Eigen that is too old leaves behind
    add_library(Eigen3::Eigen INTERFACE IMPORTED)
  endif()
  set_target_properties(Eigen3::Eigen PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${eigen_SOURCE_DIR})
endfunction()

macro(gradkern_find_googletest)
  if(NOT FETCHCONTENT_SOURCE_DIR_GOOGLETEST)
    find_package(GTest 1.11 CONFIG QUIET)
  endif()
  if(NOT TARGET GTest::gtest)
    set(BUILD_GMOCK OFF)
    set(INSTALL_GTEST OFF)
    FetchContent_Declare(googletest
      URL https://github.com/google/googletest/archive/refs/tags/v1.15.2.tar.gz
      URL_HASH SHA256=7b42b4d6ed48810c5362c265a17faebe90dc2373c885e5216439d37927f02926)
    FetchContent_MakeAvailable(googletest)
  endif()
endmacro()
