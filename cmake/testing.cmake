# What the builds of tests/, tests/guest/ and .ci/lint/ have in common.

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH gradkern_root)

# gradkern_write_unit(PATH FILE...) writes a source that includes the files, so that the headers are
# parsed once, and the kernels which several files use are built once.
function(gradkern_write_unit path)
  list(TRANSFORM ARGN REPLACE ".+" "#include \"\\0\"\n" OUTPUT_VARIABLE lines)
  string(JOIN "" text ${lines})
  file(CONFIGURE OUTPUT ${path} CONTENT "${text}")
endfunction()

# gradkern_check_header(TARGET HEADER LIBRARY...) adds a target that builds only if the public header
# compiles alone with no warning, and leaves none of our macros defined.
function(gradkern_check_header target header)
  set(text "#include <gradkern/${header}>\n")
  file(GLOB_RECURSE files ${gradkern_root}/include/*)
  foreach(file ${files})
    file(READ ${file} code)
    string(REGEX MATCHALL "\n#define [A-Za-z0-9_]+" macros "\n${code}")
    foreach(macro ${macros})
      string(REGEX REPLACE "\n#define (.+)" "#ifdef \\1\n#error \\1 leaks\n#endif\n" lines ${macro})
      string(APPEND text "${lines}")
    endforeach()
  endforeach()

  set(source ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  if(header MATCHES "\\.cuh$")
    cmake_path(REPLACE_EXTENSION source .cu)
  endif()
  file(CONFIGURE OUTPUT ${source} CONTENT "${text}")
  add_library(${target} OBJECT ${source})
  target_link_libraries(${target} PRIVATE gradkern::headers gradkern_warnings ${ARGN})
endfunction()
