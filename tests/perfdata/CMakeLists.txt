perfscope_test(files LIBRARIES test_records)

add_executable(print_branches print_branches.c)
target_link_libraries(print_branches PRIVATE perfscope_static)
if(NOT PERFSCOPE_MINIMAL) # some of the recordings are compressed
  perfscope_pytest(recordings)
  perfscope_pytest(against_perf LABELS once)
endif()
perfscope_pytest(export)
