perfscope_pytest(headers LABELS once)
if(NOT PERFSCOPE_MINIMAL)
  perfscope_test(wrapper)
  target_compile_options(test_cpp_wrapper PRIVATE -O0) # which compiles in a third of the time
  perfscope_pytest(walkthroughs LABELS once)
endif()
