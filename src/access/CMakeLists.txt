if(NOT PERFSCOPE_MINIMAL)
  perfscope_sources(cast.c cast_choice.c choose.c data_type.c declaration.c describe.c disassemble.c finder.c function.c
                    join.c library_call.c lost_variable.c module.c neighbours.c operand.c place.c pointer.c sample.c site.c
                    type_graph.c unit.c variables.c)
endif()
