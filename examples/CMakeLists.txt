file(GLOB examples CONFIGURE_DEPENDS *.cpp)
foreach(source ${examples})
  cmake_path(GET source STEM name)
  add_executable(gradkern_${name} ${source})
  target_link_libraries(gradkern_${name} PRIVATE gradkern::gradkern gradkern_program)
  set_target_properties(gradkern_${name} PROPERTIES OUTPUT_NAME ${name})
  add_test(NAME example.${name} COMMAND gradkern_${name})
endforeach()

# The others check their own answers.
set_tests_properties(example.quickstart PROPERTIES PASS_REGULAR_EXPRESSION "^0.50 0.50 0.50 0.50")

add_subdirectory(recipes)
