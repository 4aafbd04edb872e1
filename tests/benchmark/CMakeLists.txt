# The guest has no Google Benchmark, and a sanitizer's own page faults would spoil the counts.
if(CMAKE_CROSSCOMPILING OR PERFSCOPE_SANITIZE)
  return()
endif()

find_library(BENCHMARK_LIBRARY benchmark REQUIRED)
add_executable(benchmark_faults faults.cpp)
target_link_libraries(benchmark_faults PRIVATE perfscope_shared ${BENCHMARK_LIBRARY} pthread)
perfscope_pytest(counters LABELS forbidden)
