perfscope_sources(builder.c bytes.c callchain.c counters.c cursor.c data_source.c deferred.c events.c fields.c filter.c ibs.c
                  labels.c live.c merge.c notes.c numa.c other_records.c record.c recording.c registers.c store.c
                  synthesize.c tail.c tracing.c workers.c)
