if(PERFSCOPE_MINIMAL)
  return()
endif()

add_executable(list_accesses list_accesses.c)
target_link_libraries(list_accesses PRIVATE test_support)

# The same, with the decoder for arm64 in place of this machine's.
find_library(CAPSTONE_LIBRARY capstone)
if(CAPSTONE_LIBRARY AND PERFSCOPE_X86)
  add_executable(list_accesses_arm64 list_accesses.c ../../src/insn/arm64.c ../../src/insn/native_arm64.c)
  target_link_libraries(list_accesses_arm64 PRIVATE test_support ${CAPSTONE_LIBRARY})
endif()

perfscope_test(timer LABELS guest)
target_compile_options(test_access_timer PRIVATE -O2 -g)
perfscope_pytest(types LABELS once)
perfscope_pytest(programs LABELS once)
