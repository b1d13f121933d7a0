# <name>.cpp is a program, built as a user would build it. <name>_eigen.cpp is its plain Eigen peer.

gradkern_find_benchmark()

add_library(gradkern_benchmark_harness STATIC harness.cpp traffic.cpp)
target_link_libraries(gradkern_benchmark_harness
                      PUBLIC gradkern::gradkern gradkern_program benchmark::benchmark)

file(GLOB peers CONFIGURE_DEPENDS *_eigen.cpp)
# With Eigen renamed, the linker can't give one side the other's copy of a function.
set_source_files_properties(traffic.cpp ${peers} PROPERTIES
                            COMPILE_OPTIONS -march=native
                            COMPILE_DEFINITIONS "Eigen=NativeEigen;NDEBUG")

file(GLOB programs CONFIGURE_DEPENDS *.cpp)
list(FILTER programs EXCLUDE REGEX "(/harness|/traffic|_eigen)\\.cpp$")
foreach(source ${programs})
  cmake_path(GET source STEM name)
  file(GLOB peer ${name}_eigen.cpp)
  add_executable(gradkern_cpu_benchmark_${name} ${source} ${peer})
  target_link_libraries(gradkern_cpu_benchmark_${name} PRIVATE gradkern_benchmark_harness)
  set_target_properties(gradkern_cpu_benchmark_${name} PROPERTIES OUTPUT_NAME bench_${name})
endforeach()
