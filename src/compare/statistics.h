/* How much a quantity changed, with an interval that misses the truth with a chance of at most `alpha`. */
#ifndef PSC_COMPARE_STATISTICS_H
#define PSC_COMPARE_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

/* The change and its bounds are fractions of `before`. The bounds are NaN where there are too few runs. */
struct psc_estimate {
    double before, after, change, low, high;
    double least_reach; /* how far to either side of no change the interval would go with endless data */
};

struct psc_runs {
    const double *values;
    size_t count;
};

/* Each run of `before` belongs to the run of `after` at its index, and chance decided which came first. */
int psc_estimate_pairs(struct psc_runs before, struct psc_runs after, double alpha,
                       struct psc_estimate *estimate);

/*
 * Each side ran at a time of its own, and cannot show how the machine differed from the other's time. That is
 * taken to have the relative standard deviation `drift`, unless it is 0; on a noisy machine, more.
 */
int psc_estimate_runs(struct psc_runs before, struct psc_runs after, double drift, double alpha,
                      struct psc_estimate *estimate);

/* The total of one run, which is a sum of many parts: samples, or the calls of a region. */
struct psc_total {
    double sum;
    double variance; /* of the sum, as far as its parts show it */
    double step;     /* the least amount that would have shown */
};

/* One run cannot show how runs differ, so `drift` is taken as their relative standard deviation. */
struct psc_estimate psc_estimate_totals(struct psc_total before, struct psc_total after, double drift,
                                        double alpha);

#endif
