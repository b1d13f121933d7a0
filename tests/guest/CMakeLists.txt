# A user's project, which builds gradkern with other compilers, flags, sanitizers and processors.
# Each preset chooses a compiler and one function of cpu.cmake or devices.cmake. See `run`.

cmake_minimum_required(VERSION 3.22...3.31)
project(gradkern_guest LANGUAGES CXX)
enable_testing()

set(GRADKERN_WERROR ON)
find_package(Eigen3 CONFIG REQUIRED)
add_subdirectory(../.. gradkern)
include(../../cmake/prefixes.cmake)
include(../../cmake/programs.cmake)
include(../../cmake/testing.cmake)
if(GRADKERN_CUDA)
  find_package(CUDAToolkit REQUIRED)
endif()
gradkern_find_googletest()

set(tests ${gradkern_root}/tests)
file(GLOB calls ${tests}/calls/*.cpp)

# The test bodies and oracles, and the rest of the usual test program, as scripts/test built them.
if(NOT EXISTS ${gradkern_root}/build/cpu/tests/suite_objects.txt)
  message(FATAL_ERROR "Run scripts/test first")
endif()
file(STRINGS ${gradkern_root}/build/cpu/tests/suite_objects.txt suite)
file(STRINGS ${gradkern_root}/build/cpu/tests/cpu_objects.txt usual_objects)

# add_unit(NAME FILES... [TYPES ...] [FLAGS ...] [USES LIBRARY...]) compiles the files as one object,
# for those element types, and sets the variable NAME to that object.
function(add_unit name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FILES;TYPES;FLAGS;USES")
  if(DEFINED ENV{TYPES})
    set(arg_TYPES $ENV{TYPES})
  endif()
  string(JOIN "," types ${arg_TYPES})
  set(source ${PROJECT_BINARY_DIR}/${name}.cpp)
  if(GRADKERN_CUDA)
    cmake_path(REPLACE_EXTENSION source .cu)
    string(REPLACE "," "\\," types "${types}")  # nvcc would split them at the commas
  endif()
  gradkern_write_unit(${source} ${arg_FILES})

  add_library(${name} OBJECT ${source})
  target_include_directories(${name} PRIVATE ${tests})
  target_compile_options(${name} PRIVATE ${arg_FLAGS})
  if(types)
    target_compile_definitions(${name} PRIVATE GRADKERN_TEST_ONLY=${types})
  endif()
  target_link_libraries(${name} PRIVATE gradkern::headers ${arg_USES})
  set(${name} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
endfunction()

# add_program(NAME OBJECTS... [LINK FLAG_OR_LIBRARY...]) links the objects in their order.
function(add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "OBJECTS;LINK")
  add_executable(${name} ${arg_OBJECTS})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${name} PRIVATE ${arg_LINK} GTest::gtest)
endfunction()

# add_run(NAME COMMAND... FILTER ... [BUDGET N] [MATRIX_BUDGET N]) adds a test that runs a GoogleTest
# program, and fails unless one of its tests ran.
function(add_run name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FILTER;BUDGET;MATRIX_BUDGET" "COMMAND")
  add_test(NAME ${name} COMMAND ${arg_COMMAND} --gtest_filter=${arg_FILTER} --gtest_brief=1
                                --gtest_output=xml:${PROJECT_BINARY_DIR}/../reports/${name}.xml)
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "PASSED  ] 0 tests")
  foreach(budget BUDGET MATRIX_BUDGET)
    if(arg_${budget})
      set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT GRADKERN_TEST_${budget}=${arg_${budget}})
    endif()
  endforeach()
endfunction()

include(cpu.cmake)
include(devices.cmake)
cmake_language(CALL check_${CHECK})
