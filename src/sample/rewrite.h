/*
 * The cases in which a record is not kept as the kernel wrote it. Each call returns `record`, or
 * its changed copy in `scratch`. `hint` is where the search for its place begins and ends.
 */
#ifndef PSC_SAMPLE_REWRITE_H
#define PSC_SAMPLE_REWRITE_H

#include "sample/evlist.h"
#include "sample/threads.h"

/* The kernel counts its ids up from 1. */
static inline uint64_t psc_alias_of(size_t event)
{
    return (UINT64_C(1) << 62) + event;
}

/*
 * A perf.data file lists the ids of its events in its head, which may be long gone when a thread
 * joins. So each event has a spare id there, and the records of a latecomer are given that one.
 */
const struct perf_event_header *psc_alias_record(const struct psc_evlist *evlist,
                                                 const struct perf_event_header *record,
                                                 struct psc_ring_scratch *scratch, size_t *hint);

/* A restart resets a group's counts but not its times. This takes the earlier runs out of those. */
const struct perf_event_header *psc_rebase_times(const struct psc_evlist *evlist,
                                                 const struct perf_event_header *sample,
                                                 struct psc_ring_scratch *scratch, size_t *hint);

/*
 * An inherited group counts on one CPU. This gives a sample the sum of its thread's latest readings on all
 * CPUs, so that counters do not jump when the thread moves. NULL without memory.
 */
const struct perf_event_header *psc_sum_readings(const struct psc_evlist *evlist,
                                                 struct psc_sampled_thread *thread,
                                                 const struct perf_event_header *sample,
                                                 struct psc_ring_scratch *scratch, size_t *hint);

#endif
