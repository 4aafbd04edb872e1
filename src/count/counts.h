/* Adding up the readings of event sets, and in standing.c turning the sums into values. */
#ifndef PSC_COUNT_COUNTS_H
#define PSC_COUNT_COUNTS_H

#include "count/event_set.h"

/* On a CPU with more, the last stands for the rest. */
enum { COUNTED_CORE_TYPES = 4 };

/* One entry, summed over groups and threads. Zero is an empty one. Times are in nanoseconds. */
struct psc_counts {
    uint64_t raw;
    double estimate;                        /* of the groups that ran, each scaled by itself */
    double estimate_on[COUNTED_CORE_TYPES]; /* of a core event: the same for each core type */
    unsigned core_types;                    /* a bit for each of those that count it */
    double running;
    double missed;  /* while other groups had their turn, by groups that ran */
    double starved; /* the same, by groups that never ran */
    double span;    /* in which the tasks of confined groups ran anywhere */
    const char *refusal, *caveat;
    const char *stand_in; /* why it comes from `source` */
    psc_value_source source;
    pid_t last_task;       /* whose time is already in `span` */
    uint32_t started_sets; /* how many that were started have contributed */
    bool has_group, has_run, is_spoiled, is_user_only;
    bool was_dropped; /* at an exec */
};

/*
 * Adds a sum of intervals, or NULL if the event set was never started, to a row of counts, one for each
 * entry. `parts` is NULL or has another such row for each of the event set's parts.
 */
void psc_counts_add(const struct psc_event_set *set, const uint64_t *sum, struct psc_counts *total,
                    struct psc_counts *parts);

void psc_counts_merge(const struct psc_event_list *evlist, struct psc_counts *row,
                      const struct psc_counts *more);

/*
 * Fills a value for each entry. `values` needs room for twice as many. With `strings` the strings are
 * complete and kept there; without one, nothing is allocated and nothing can fail.
 */
int psc_counts_evaluate(const struct psc_count_plan *plan, const struct psc_counts *row, psc_value *values,
                        struct psc_strset *strings);

#endif
