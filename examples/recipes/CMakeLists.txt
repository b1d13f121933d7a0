if(GRADKERN_BUILD_TESTS)
  gradkern_find_googletest()
  add_executable(gradkern_test_recipes recipes_test.cpp)
  target_link_libraries(gradkern_test_recipes PRIVATE
                        gradkern::gradkern gradkern_program GTest::gtest_main)
  # The cases are tiny, and optimising their eight kernels would take far longer than running them.
  set_source_files_properties(recipes_test.cpp PROPERTIES COMPILE_OPTIONS -O0)
  set_target_properties(gradkern_test_recipes PROPERTIES OUTPUT_NAME test_recipes)
  gradkern_add_gtest(recipes gradkern_test_recipes)
endif()

# time_alignment.py builds and loads this.
add_library(gradkern_time_alignment MODULE EXCLUDE_FROM_ALL time_alignment.cpp)
target_link_libraries(gradkern_time_alignment PRIVATE gradkern::gradkern gradkern_program)
set_target_properties(gradkern_time_alignment PROPERTIES OUTPUT_NAME time_alignment PREFIX "")
