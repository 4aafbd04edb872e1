/* From the totals of one region to its values, each with its standing. */
#ifndef PSC_REGION_VALUES_H
#define PSC_REGION_VALUES_H

#include "region/report.h"
#include "region/state.h"

/* Fills the values and the threads of `region`. `total` is a copy, which it changes. */
int psc_region_evaluate(const struct psc_shared_region *shared, struct psc_region_total *total,
                        struct psc_process_region *region, struct psc_strset *strings);

/* What that has found, for the rows of the threads. */
struct psc_region_evaluation {
    const struct psc_shared_region *shared;
    struct psc_region_total *total;
    struct psc_strset *strings;
    psc_value *own, *all; /* for each entry */
    psc_value *scratch;   /* room for psc_counts_evaluate() */
    bool leads_with_all;
};

int psc_region_evaluate_threads(const struct psc_region_evaluation *found, struct psc_process_region *region);

/* Sets the wall time in a row of counts. */
void psc_counts_set_time(struct psc_counts *row, uint64_t nanoseconds);

#endif
