perfscope_sources(result_write.c sample_csv.c sample_layout.c sample_row.c slice_stream.c write.c)
perfscope_sources(arrow.c sample_arrow.c)
perfscope_sources(region_csv.c region_json.c region_table.c region_write.c)
if(PERFSCOPE_MINIMAL)
  perfscope_sources(write_minimal.c)
  return()
endif()
perfscope_sources(flame_graph.c folded.c pprof.c profile_json.c profile_output.c
                  profile_table.c protobuf.c symbol_columns.c write_full.c)
perfscope_sources(memory_columns.c memory_csv.c memory_json.c memory_layout.c memory_ranking.c
                  memory_table.c memory_view.c memory_write.c)
perfscope_sources(annotation_table.c annotation_write.c)
perfscope_sources(compare_flame_graph.c compare_write.c flame_boxes.c)
perfscope_sources(script.c script_code.c script_data_source.c script_fields.c script_records.c)
perfscope_sources(tracepoint_format.c tracepoints.c)

include(embed.cmake)
perfscope_sources(page.c page_columns.c page_json.c page_source.c)
perfscope_embed(page.html page/page.html)
perfscope_embed(page.css page/page.css page/lanes.css page/profile.css page/memory.css)

# Each script comes after those that it imports.
set(scripts dom format names data state selection search summary choices activity lane_list lanes span boxes
            frames flame ranking source function memory_counts cache_line memory_lines memory_type
            memory_sharing memory main)
list(TRANSFORM scripts REPLACE ".+" "page/\\0.js")
perfscope_embed(page.js ${scripts})
