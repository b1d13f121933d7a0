# What a parent project checks of gradkern as its subdirectory. `run` checks the compiler's command.

enable_testing()  # so that any test of gradkern's would show

function(mark_as_parents_eigen target)
  target_compile_definitions(${target} INTERFACE PARENTS_EIGEN)
endfunction()

# Every variable that steers CMake, CPack or CTest, and the folder's own properties.
function(list_settings result)
  get_directory_property(names VARIABLES)
  list(FILTER names INCLUDE REGEX "^(CMAKE_|CPACK_|CTEST_|BUILD_)")
  # What a regular expression or a look for threads leaves behind.
  list(FILTER names EXCLUDE REGEX "^CMAKE_(MATCH_|HAVE_|PARENT_LIST_FILE)")
  list(REMOVE_DUPLICATES names)
  foreach(name ${names})
    string(REPLACE ";" "," value "${${name}}")
    list(APPEND settings "${name}=${value}")
  endforeach()
  foreach(name COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_OPTIONS)
    get_directory_property(value ${name})
    list(APPEND settings "${name}=${value}")
  endforeach()
  set(${result} ${settings} PARENT_SCOPE)
endfunction()

macro(remember_settings)
  list_settings(settings_before)
endmacro()

function(expect what actual expected)
  if(NOT actual STREQUAL expected)
    message(SEND_ERROR "gradkern added these ${what}: '${actual}', expected '${expected}'")
  endif()
endfunction()

function(expect_no_leaks)
  list_settings(changed)
  list(REMOVE_ITEM changed ${settings_before})
  expect(settings "${changed}" "")

  get_directory_property(targets DIRECTORY ${gradkern_SOURCE_DIR} BUILDSYSTEM_TARGETS)
  expect(targets "${targets}"
         "gradkern_headers;gradkern_gradkern;gradkern_cuda;gradkern_hip;gradkern_xpu")
  foreach(property SUBDIRECTORIES TESTS)
    get_directory_property(value DIRECTORY ${gradkern_SOURCE_DIR} ${property})
    expect(${property} "${value}" "")
  endforeach()

  file(GLOB downloads RELATIVE ${CMAKE_BINARY_DIR}/_deps ${CMAKE_BINARY_DIR}/_deps/*)
  list(FILTER downloads EXCLUDE REGEX "^gradkern-")
  expect(downloads "${downloads}" "")
endfunction()
