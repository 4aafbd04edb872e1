/* The critical values of two-sided tests at the level `alpha`. */
#ifndef PSC_COMPARE_QUANTILES_H
#define PSC_COMPARE_QUANTILES_H

#include <stddef.h>

double psc_normal_quantile(double alpha);
double psc_student_quantile(double alpha, size_t degrees_of_freedom);

/*
 * The rank, from either end and from 1, of the averages or differences that bound an interval.
 * 0 if there are too few values for any.
 */
size_t psc_signed_rank_bound(double alpha, size_t count);
size_t psc_rank_sum_bound(double alpha, size_t count, size_t other_count);

#endif
