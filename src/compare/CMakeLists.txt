if(NOT PERFSCOPE_MINIMAL)
  perfscope_sources(call_tree.c commands.c comparison.c files.c quantiles.c recording_rows.c recordings.c regions.c runs.c spawn.c
                    stat_files.c statistics.c verdict.c)
endif()
