perfscope_sources(roster.c group.c plan.c thread.c live_group.c meter.c meter_read.c tally.c standing.c pool.c
                  stopwatch.c census.c counter.c counter_result.c result.c result_write.c value_write.c)
