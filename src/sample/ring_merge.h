/* Reading all rings of a sampler in the order of their records' times. */
#ifndef PSC_SAMPLE_RING_MERGE_H
#define PSC_SAMPLE_RING_MERGE_H

#include "sample/evlist.h"

typedef void psc_ring_record_fn(void *context, struct psc_shared_ring *shared,
                                const struct perf_event_header *record);

/* Notes how far each ring has come. */
void psc_rings_refresh(struct psc_evlist *evlist);

/* Gives `take` at least what the rings held then, and releases each record after it. */
void psc_rings_merge(struct psc_evlist *evlist, struct psc_ring_scratch *scratch, psc_ring_record_fn *take,
                     void *context);

#endif
