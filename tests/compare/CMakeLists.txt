if(PERFSCOPE_MINIMAL)
  return()
endif()

perfscope_test(statistics)
perfscope_pytest(compare LABELS forbidden)
add_executable(compare_workload workload.c)
target_compile_definitions(compare_workload PRIVATE _GNU_SOURCE)
target_link_libraries(compare_workload PRIVATE perfscope_static)
