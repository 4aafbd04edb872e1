/* The regions of a process, summed over its threads. */
#ifndef PSC_REGION_TOTALS_H
#define PSC_REGION_TOTALS_H

#include "region/region.h"
#include "region/report.h"

/* Of one entry in a single call. */
struct extremes {
    double min, max;
    uint64_t whole_calls; /* that they cover */
};

struct region_total {
    const char *name;
    uint64_t calls, threads, open_calls;
    struct psc_counts *tallies; /* one for each entry */
    struct extremes *extremes;  /* the same */
};

struct region_totals {
    struct region_total *items; /* by a region's number */
    size_t count, capacity;
};

/* Appends an empty total, or for `model` a copy of it. */
int psc_totals_append(struct region_totals *totals, const struct psc_event_list *evlist, const char *name,
                      const struct region_total *model);
void psc_totals_release(struct region_totals *totals);

/* Adds all or nothing. The thread may be running. */
int psc_totals_add_thread(struct region_totals *totals, const struct thread_state *thread);

/* Fills the regions and warnings of `process`, which is in `report`. */
int psc_totals_describe(const struct region_totals *totals, const struct psc_count_plan *plan,
                        psc_region_report *report, struct process *process);

int psc_process_warn(psc_region_report *report, struct process *process, const char *format, ...)
    PSC_PRINTF(3);

#endif
