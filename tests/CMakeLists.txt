find_library(CMOCKA_LIBRARY cmocka REQUIRED)
set(PERFSCOPE_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with pytest and pandas")
set(launcher ${CMAKE_CURRENT_SOURCE_DIR}/support/launch)
set(PERFSCOPE_TEST_DATA ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "Public test data; tests skip without it")
set(environment PERFSCOPE_TEST_DATA=${PERFSCOPE_TEST_DATA} PERFSCOPE_BUILD=${PROJECT_BINARY_DIR}
                PERFSCOPE_SANITIZE=${PERFSCOPE_SANITIZE} PYTHONDONTWRITEBYTECODE=1)

add_library(test_support STATIC support/testing.c)
target_compile_definitions(test_support PUBLIC _GNU_SOURCE)
target_include_directories(test_support PUBLIC . ../src)
target_link_libraries(test_support PUBLIC perfscope_static ${CMOCKA_LIBRARY} m pthread)

add_executable(forbid_perf support/forbid_perf.c)
target_compile_definitions(forbid_perf PRIVATE _GNU_SOURCE)

# perfscope_test(NAME [SOURCES ...] [LIBRARIES ...] [LABELS ...]) builds NAME.c(pp) of the calling folder as the
# target test_FOLDER_NAME and runs it as the test FOLDER/NAME. Labels: `threads` tests also run under
# ThreadSanitizer, and `guest` tests also run on the emulated PMU.
function(perfscope_test name)
  cmake_parse_arguments(test "" "" "SOURCES;LIBRARIES;LABELS" ${ARGN})
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  file(GLOB source ${name}.c ${name}.cpp)
  add_executable(test_${folder}_${name} ${source} ${test_SOURCES})
  target_link_libraries(test_${folder}_${name} PRIVATE ${test_LIBRARIES} test_support)
  add_test(NAME ${folder}/${name} COMMAND ${launcher} $<TARGET_FILE:test_${folder}_${name}>)
  set_tests_properties(${folder}/${name} PROPERTIES ENVIRONMENT "${environment}" LABELS "${test_LABELS}"
                       TIMEOUT 300)
  foreach(label ${test_LABELS})
    if(NOT TARGET ${label}_tests)
      add_custom_target(${label}_tests)
    endif()
    add_dependencies(${label}_tests test_${folder}_${name})
  endforeach()
endfunction()

# perfscope_pytest(NAME [LABELS ...]) runs test_NAME.py of the calling folder as the test FOLDER/NAME.py.
# Label: `once` tests gain nothing from a sanitizer or another user, and run only in the plain build.
function(perfscope_pytest name)
  cmake_parse_arguments(test "" "" "LABELS" ${ARGN})
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  add_test(NAME ${folder}/${name}.py
           COMMAND ${launcher} ${PERFSCOPE_PYTHON} -m pytest -q -rs -p no:cacheprovider
                   --confcutdir ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(${folder}/${name}.py PROPERTIES ENVIRONMENT "${environment}"
                       LABELS "python;${test_LABELS}" TIMEOUT 600)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
foreach(folder ${folders})
  get_filename_component(folder ${folder} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
