if(NOT PERFSCOPE_MINIMAL)
  perfscope_sources(annotation.c instructions.c lines.c ranking.c source_text.c)
endif()
