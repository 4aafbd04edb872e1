if(NOT PERFSCOPE_MINIMAL)
  perfscope_test(cache LIBRARIES test_records)
  target_link_options(test_cache_cache PRIVATE LINKER:--build-id)
endif()
