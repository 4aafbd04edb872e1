/* Running two sides in pairs until the answer is clear. */
#ifndef PSC_COMPARE_RUNS_H
#define PSC_COMPARE_RUNS_H

#include "compare/comparison.h"

/* `seed` decides the order within each pair. */
int psc_comparison_run(psc_comparison *comparison, psc_run_fn *run, void *context, uint64_t seed);

uint64_t psc_random_seed(void);

#endif
