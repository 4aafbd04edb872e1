/*
 * A region that is begun while it is open in the same thread: by recursion, by another coroutine, or because
 * longjmp skipped an end. Which of them it is cannot be known at that begin. So every call is added when it
 * ends, in such a way that the totals count each moment once; and a call that turns out to have enclosed the
 * others on its own stack takes their place.
 */
#ifndef PSC_REGION_REENTRY_H
#define PSC_REGION_REENTRY_H

#include "region/region.h"

/* Opens one more call, and returns where its reading goes. NULL for lack of memory. */
uint64_t *psc_reentry_begin(struct psc_thread_regions *thread, struct psc_thread_region *region,
                            struct psc_region_call_site site);

/* Ends the call that belongs to `stack` at `thread->end`. Returns whether its caller is in the region too. */
bool psc_reentry_end(struct psc_thread_regions *thread, struct psc_thread_region *region, uintptr_t stack);

#endif
