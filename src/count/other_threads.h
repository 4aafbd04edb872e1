/* Noticing the threads that a counter leaves out. It runs at open and for a result, never in between. */
#ifndef PSC_COUNT_OTHER_THREADS_H
#define PSC_COUNT_OTHER_THREADS_H

#include "count/event_set.h"

#include <time.h>

/* How things stood at open. */
struct psc_other_threads {
    long other_threads; /* of this process, where only the opener is counted */
    clockid_t opener_clock;
    uint64_t opener_time, process_time; /* CPU time, in nanoseconds */
    bool has_latecomers;                /* that were created while their creator was being opened */
};

/* In the thread that has just opened `set`. */
void psc_other_threads_init(struct psc_other_threads *others, const struct psc_event_set *set);

int psc_other_threads_warn(const struct psc_other_threads *others, const struct psc_event_set *set,
                           struct warnings *warnings);

#endif
