perfscope_sources(event_list.c group.c plan.c thread.c live_group.c event_set.c event_set_read.c counts.c standing.c
                  slot.c other_threads.c parts.c usage.c usage_group.c command.c counter.c counter_result.c value_write.c result.c)
