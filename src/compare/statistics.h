/* How much a quantity changed, with an interval that misses the truth with a chance of at most `alpha`. */
#ifndef PSC_COMPARE_STATISTICS_H
#define PSC_COMPARE_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

/* The change and its bounds are fractions of `before`. The bounds are NaN where there are too few runs. */
struct psc_estimate {
    double before, after, change, low, high;
};

struct psc_runs {
    const double *values;
    size_t count;
};

/* Each run of `before` belongs to the run of `after` at its index, and chance decided which came first. */
int psc_estimate_pairs(struct psc_runs before, struct psc_runs after, double alpha,
                       struct psc_estimate *estimate);

int psc_estimate_runs(struct psc_runs before, struct psc_runs after, double alpha,
                      struct psc_estimate *estimate);

/* The total of one run, which is a sum of many parts: samples, or the calls of a region. */
struct psc_total {
    double sum;
    double variance; /* of the sum, as far as its parts show it */
    double step;     /* the least amount that would have shown */
};

/* One run cannot show how runs differ, so `run_noise` is taken as their relative standard deviation. */
struct psc_estimate psc_estimate_totals(struct psc_total before, struct psc_total after, double run_noise,
                                        double alpha);

#endif
