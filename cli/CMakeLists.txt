file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
if(PERFSCOPE_MINIMAL)
  list(REMOVE_ITEM sources annotate.c compare.c memory.c report.c script.c)
else()
  list(REMOVE_ITEM sources minimal.c)
endif()

add_executable(perfscope_tool ${sources})
set_target_properties(perfscope_tool PROPERTIES OUTPUT_NAME perfscope C_STANDARD 11
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(perfscope_tool PRIVATE _GNU_SOURCE)
target_compile_options(perfscope_tool PRIVATE ${PERFSCOPE_STRICT_WARNINGS})
target_link_libraries(perfscope_tool PRIVATE perfscope_static m)
