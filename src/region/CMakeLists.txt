perfscope_sources(all_threads.c arena.c describe.c lock.c name.c output.c process_copy.c reentry.c
                  region.c report.c run.c save.c settings.c shared_labels.c state.c summary.c thread.c thread_values.c
                  totals.c values.c workers.c)
if(PERFSCOPE_MINIMAL)
  perfscope_sources(report_read_minimal.c)
else()
  perfscope_sources(report_read.c)
endif()
