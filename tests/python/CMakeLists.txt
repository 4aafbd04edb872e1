perfscope_test(arrow LIBRARIES test_records)

# One run for all files, so that pip installs the package once.
if(NOT PERFSCOPE_MINIMAL)
  add_executable(python_ledger ledger.c)
  target_compile_options(python_ledger PRIVATE -g -O1)
  add_test(NAME python/package
           COMMAND ${launcher} ${PERFSCOPE_PYTHON} -m pytest -q -rs -p no:cacheprovider
                   --confcutdir ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(python/package PROPERTIES ENVIRONMENT "${environment}" LABELS "python;once" TIMEOUT 600)
endif()
