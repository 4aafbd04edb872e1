if(PERFSCOPE_MINIMAL)
  return()
endif()
perfscope_test(symbols LIBRARIES test_records LABELS guest)
perfscope_test(spaces)
perfscope_test(unwind LIBRARIES test_records LABELS guest)

# They look at their own code: it needs debug information in every build type, and no frame pointers.
target_compile_options(test_symbol_symbols PRIVATE -g)
target_compile_options(test_symbol_unwind PRIVATE -fomit-frame-pointer -fno-optimize-sibling-calls)
target_link_options(test_symbol_symbols PRIVATE LINKER:--build-id)

foreach(name code keeping processes stacks)
  perfscope_pytest(${name} LABELS once)
endforeach()
