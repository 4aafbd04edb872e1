if(NOT PERFSCOPE_MINIMAL)
  perfscope_pytest(annotate)
endif()
