/*
 * The change is the Hodges-Lehmann estimate, and its interval inverts Wilcoxon's signed-rank test for pairs,
 * or the rank-sum test for runs that are not paired. Both need no normal noise and shrug off outliers.
 * Where there are too few runs for ranks, the interval is Student's.
 */
#include "compare/statistics.h"

#include "base/alloc.h"
#include "compare/quantiles.h"

#include <math.h>
#include <string.h>

enum { MIN_RUNS = 3 };

struct shift {
    double middle, low, high;
};

static int compare_doubles(const void *first, const void *second)
{
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static struct psc_runs sorted(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return (struct psc_runs){values, count};
}

static double median(struct psc_runs runs, double *scratch)
{
    const double *values =
        sorted(memcpy(scratch, runs.values, runs.count * sizeof *scratch), runs.count).values;
    return (values[(runs.count - 1) / 2] + values[runs.count / 2]) / 2;
}

/* The sums x[i] + y[j] of two sorted lists; of one list with itself, only those with i <= j. */
struct sums {
    struct psc_runs x, y;
};

static size_t count_up_to(const struct sums *sums, double limit, double *greatest)
{
    size_t count = 0, end = sums->y.count;
    *greatest = -INFINITY;
    for (size_t i = 0; i < sums->x.count; i++) {
        while (end > 0 && sums->x.values[i] + sums->y.values[end - 1] > limit)
            end--;
        const size_t first = sums->x.values == sums->y.values ? i : 0;
        if (end > first) {
            count += end - first;
            *greatest = fmax(*greatest, sums->x.values[i] + sums->y.values[end - 1]);
        }
    }
    return count;
}

/* By bisection, since there are too many sums to sort. `rank` counts from 1. */
static double sum_at_rank(const struct sums *sums, size_t rank)
{
    double low = sums->x.values[0] + sums->y.values[0], greatest;
    double high = sums->x.values[sums->x.count - 1] + sums->y.values[sums->y.count - 1];
    if (count_up_to(sums, low, &greatest) >= rank)
        return low;
    for (int i = 0; i < 64; i++) {
        const double middle = low + (high - low) / 2;
        if (count_up_to(sums, middle, &greatest) >= rank)
            high = greatest;
        else
            low = middle;
    }
    return high;
}

static struct shift shift_by_ranks(const struct sums *sums, size_t count, size_t bound)
{
    return (struct shift){(sum_at_rank(sums, (count + 1) / 2) + sum_at_rank(sums, count / 2 + 1)) / 2,
                          bound ? sum_at_rank(sums, bound) : NAN,
                          bound ? sum_at_rank(sums, count + 1 - bound) : NAN};
}

static double mean_of(struct psc_runs runs)
{
    double sum = 0;
    for (size_t i = 0; i < runs.count; i++)
        sum += runs.values[i] - runs.values[0];
    return runs.values[0] + sum / (double)runs.count;
}

static double variance_of_mean(struct psc_runs runs)
{
    const double mean = mean_of(runs);
    double squares = 0;
    for (size_t i = 0; i < runs.count; i++)
        squares += (runs.values[i] - mean) * (runs.values[i] - mean);
    return squares / (double)(runs.count - 1) / (double)runs.count;
}

static struct shift shift_by_means(double mean, double variance, size_t count, double alpha)
{
    const double reach = psc_student_quantile(alpha, count - 1) * sqrt(variance);
    return (struct shift){mean, mean - reach, mean + reach};
}

static struct shift paired_shift(double *before, double *after, size_t count, double alpha)
{
    for (size_t i = 0; i < count; i++)
        after[i] = (after[i] - before[i]) / 2; /* so that the sum of two is their average */
    const struct psc_runs halves = sorted(after, count);
    const size_t bound = psc_signed_rank_bound(alpha, count);
    if (bound || count < MIN_RUNS)
        return shift_by_ranks(&(struct sums){halves, halves}, count * (count + 1) / 2, bound);
    return shift_by_means(2 * mean_of(halves), 4 * variance_of_mean(halves), count, alpha);
}

static struct shift unpaired_shift(double *before, size_t before_count, double *after, size_t after_count,
                                   double alpha)
{
    for (size_t i = 0; i < before_count; i++)
        before[i] = -before[i];
    const struct sums sums = {sorted(before, before_count), sorted(after, after_count)};
    const size_t bound = psc_rank_sum_bound(alpha, before_count, after_count);
    const size_t fewer = before_count < after_count ? before_count : after_count;
    if (bound || fewer < MIN_RUNS)
        return shift_by_ranks(&sums, before_count * after_count, bound);
    return shift_by_means(mean_of(sums.x) + mean_of(sums.y),
                          variance_of_mean(sums.x) + variance_of_mean(sums.y), fewer, alpha);
}

static bool is_positive(struct psc_runs runs)
{
    for (size_t i = 0; i < runs.count; i++) {
        if (runs.values[i] <= 0)
            return false;
    }
    return true;
}

static double *transform(double *to, struct psc_runs runs, bool takes_logarithms)
{
    for (size_t i = 0; i < runs.count; i++)
        to[i] = takes_logarithms ? log(runs.values[i]) : runs.values[i];
    return to;
}

static double as_fraction(double shift, double before, bool is_logarithm)
{
    return is_logarithm ? expm1(shift) : shift == 0 ? 0 : shift / fabs(before);
}

/* A machine that slows down multiplies a time, so ratios are compared wherever there is no zero. */
static int estimate_change(struct psc_runs before, struct psc_runs after, bool is_paired, double alpha,
                           struct psc_estimate *estimate)
{
    double *scratch = psc_calloc(before.count + after.count, sizeof *scratch);
    if (!scratch)
        return -ENOMEM;
    const double start = median(before, scratch), end = median(after, scratch);
    const bool is_logarithm = is_positive(before) && is_positive(after);
    double *x = transform(scratch, before, is_logarithm);
    double *y = transform(scratch + before.count, after, is_logarithm);
    const struct shift shift = is_paired ? paired_shift(x, y, before.count, alpha)
                                         : unpaired_shift(x, before.count, y, after.count, alpha);
    free(scratch);

    const double moved = is_logarithm ? start * exp(shift.middle) : start + shift.middle;
    *estimate = (struct psc_estimate){.before = start,
                                      .after = fabs(moved - end) <= 1e-9 * fabs(end) ? end : moved,
                                      .change = as_fraction(shift.middle, start, is_logarithm),
                                      .low = as_fraction(shift.low, start, is_logarithm),
                                      .high = as_fraction(shift.high, start, is_logarithm)};
    return 0;
}

int psc_estimate_pairs(struct psc_runs before, struct psc_runs after, double alpha,
                       struct psc_estimate *estimate)
{
    return estimate_change(before, after, true, alpha, estimate);
}

int psc_estimate_runs(struct psc_runs before, struct psc_runs after, double alpha,
                      struct psc_estimate *estimate)
{
    return estimate_change(before, after, false, alpha, estimate);
}

/* Half a step more keeps the logarithm of an empty total finite (Haldane's correction). */
static double padded(struct psc_total total)
{
    return total.sum + total.step / 2;
}

static double variance_of_logarithm(struct psc_total total)
{
    return (total.variance + total.step * total.step / 2) / (padded(total) * padded(total));
}

struct psc_estimate psc_estimate_totals(struct psc_total before, struct psc_total after, double run_noise,
                                        double alpha)
{
    const double change = as_fraction(after.sum - before.sum, before.sum, false);
    const double middle = log(padded(after) / padded(before));
    const double reach =
        psc_normal_quantile(alpha) *
        sqrt(variance_of_logarithm(before) + variance_of_logarithm(after) + 2 * run_noise * run_noise);
    struct psc_estimate estimate = {before.sum, after.sum, change, expm1(middle - reach),
                                    expm1(middle + reach)};
    if (isfinite(reach) && isfinite(middle)) {
        estimate.low = fmin(estimate.low, change);
        estimate.high = fmax(estimate.high, change);
    } else {
        estimate.low = estimate.high = before.sum == 0 && after.sum == 0 ? 0 : NAN;
    }
    return estimate;
}
