if(PERFSCOPE_MINIMAL)
  return()
endif()

perfscope_test(ibs LIBRARIES test_records LABELS guest)
perfscope_test(index)
perfscope_test(report LIBRARIES test_records LABELS guest)
perfscope_test(types LABELS guest)
target_compile_options(test_memory_types PRIVATE -g)
perfscope_pytest(analyzer LABELS once)
perfscope_pytest(timer LABELS once)
perfscope_pytest(situations LABELS forbidden)
perfscope_pytest(advice LABELS once)
set_tests_properties(memory/situations.py PROPERTIES PROCESSORS 2) # its threads must run at the same time
