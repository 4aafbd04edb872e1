if(NOT PERFSCOPE_MINIMAL)
  perfscope_sources(collect.c fold.c naming.c profile.c ranking.c stack_tree.c threads.c)
endif()
