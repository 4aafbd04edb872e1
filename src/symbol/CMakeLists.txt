perfscope_sources(build_id.c elf_file.c process.c running_code.c)
if(PERFSCOPE_MINIMAL)
  perfscope_sources(unwinder_minimal.c)
else()
  perfscope_sources(binary.c binary_function.c debug_file.c demangle.c describe.c function_table.c image.c jit.c
                    kernel_symbols.c missing_name.c module.c module_file.c module_kernel.c plt.c range_tree.c
                    resolver.c scoped_name.c search.c source.c spaces.c stack.c text_file.c)
  perfscope_sources(cfi.c cfi_table.c unwind.c unwind_abi.c unwind_expression.c unwind_rules.c unwind_step.c
                    unwinder.c)
  perfscope_sources(type_layout.c type_library.c type_member.c type_name.c type_search.c)
endif()
