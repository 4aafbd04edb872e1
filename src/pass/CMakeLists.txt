if(NOT PERFSCOPE_MINIMAL)
  perfscope_sources(symbols.c)
endif()
