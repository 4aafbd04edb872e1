if(PERFSCOPE_MINIMAL)
  return()
endif()

add_executable(list_accesses list_accesses.c)
target_link_libraries(list_accesses PRIVATE test_support)
