perfscope_sources(build_id.c)
if(NOT PERFSCOPE_MINIMAL)
  perfscope_sources(binary.c debug_file.c demangle.c describe.c function_table.c image.c
                    kernel_symbols.c module.c resolver.c source.c spaces.c stack.c unwind.c)
  perfscope_sources(type_layout.c type_name.c type_search.c)
endif()
