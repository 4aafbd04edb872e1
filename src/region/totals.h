/* A region, summed over the threads that entered it. The caller holds the lock. */
#ifndef PSC_REGION_TOTALS_H
#define PSC_REGION_TOTALS_H

#include "region/region.h"

/* Of one entry in a single call. */
struct psc_extremes {
    double min, max;
    uint64_t whole_calls; /* that they cover */
};

/* One thread's share. Past a limit, the threads that have ended share a row whose `tid` is 0. */
struct psc_thread_total {
    pid_t tid;
    uint64_t token;
    char name[PSC_THREAD_NAME_SIZE];
    uint64_t calls, time;
    struct psc_counts *counts; /* for each entry */
};

struct psc_region_total {
    uint64_t calls, threads, open_calls, inner_calls;
    uint64_t time, longest_time;       /* the sum over the threads, and that of the thread with the most */
    uint64_t inside_time, shared_time; /* the same sum as overlap.h saw it, and how long anyone was inside */
    uint64_t last_end;
    bool has_overlap_gaps;
    struct psc_counts *counts;     /* for each entry */
    struct psc_extremes *extremes; /* the same */
    PSC_ARRAY(struct psc_thread_total) rows;
};

/* These two leave something to release even if they fail. */
int psc_total_init(struct psc_region_total *total);
int psc_total_copy(struct psc_region_total *copy, const struct psc_region_total *total);
void psc_total_release(struct psc_region_total *total);

/* Adds a thread that is going to the `ended` totals of its regions: all of it, or nothing. */
int psc_totals_keep_thread(const struct psc_thread_regions *thread);

/* Adds a thread that may be running to `totals`, which has one for each region of the process. */
int psc_totals_add_thread(struct psc_region_total *totals, const struct psc_thread_regions *thread);

#endif
