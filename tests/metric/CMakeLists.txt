perfscope_test(formula)
perfscope_test(built_in)

add_executable(evaluate_metrics evaluate.c)
set_target_properties(evaluate_metrics PROPERTIES OUTPUT_NAME evaluate)
target_link_libraries(evaluate_metrics PRIVATE test_support
                      -Wl,--wrap=psc_smt_is_active,--wrap=psc_tsc_frequency,--wrap=psc_has_persistent_memory)
perfscope_pytest(papi LABELS once)
if(NOT PERFSCOPE_MINIMAL)
  perfscope_pytest(vendors LABELS once)
endif()
