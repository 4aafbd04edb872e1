perfscope_sources(architectural.c catalog.c defined.c generic.c lookup.c meaning.c meaning_table.c
                  metric_names.c modifiers.c name_list.c name_patterns.c preset_table.c preset_definitions.c presets.c resolve.c spellings.c suggest.c terms.c
                  tracepoint.c vendor.c vendor_tables.c watchpoint.c)
if(NOT PERFSCOPE_MINIMAL)
  perfscope_sources(file.c file_csv.c file_json.c intel_formula.c)
endif()
