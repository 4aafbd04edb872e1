perfscope_sources(event_list.c group.c plan.c thread.c live_group.c event_set.c event_set_read.c counts.c standing.c pool.c
                  slot.c other_threads.c counter.c counter_result.c result.c result_write.c value_write.c)
