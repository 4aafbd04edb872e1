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
    bool is_of_means;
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
                          bound ? sum_at_rank(sums, count + 1 - bound) : NAN, false};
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
    return (struct shift){mean, mean - reach, mean + reach, true};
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

static double *transform(double *to, struct psc_runs runs, bool takes_logarithms)
{
    for (size_t i = 0; i < runs.count; i++)
        to[i] = takes_logarithms ? log(runs.values[i]) : runs.values[i];
    return to;
}

/* With the deviation of normal noise that has the same quartiles, which outliers do not move. */
static double spread_of(struct psc_runs sorted_runs)
{
    const size_t quarter = (sorted_runs.count + 1) / 4;
    return (sorted_runs.values[sorted_runs.count - 1 - quarter] - sorted_runs.values[quarter]) / 1.349;
}

static double as_fraction(double shift, double before, bool is_logarithm)
{
    return is_logarithm ? expm1(shift) : shift == 0 ? 0 : shift / fabs(before);
}

/* Both sides on the scale on which they are compared, in memory that the tests may reorder. */
struct scaled {
    double *before, *after;
    bool is_logarithm, has_negatives;
    double median, mean;    /* of before, as they were measured */
    double least, greatest; /* of after, likewise */
    double after_median;
};

/* A machine that slows down multiplies a time, so ratios are compared wherever there is no zero. */
static int scale_runs(struct scaled *scaled, struct psc_runs before, struct psc_runs after)
{
    double *scratch = psc_calloc(before.count + after.count, sizeof *scratch);
    if (!scratch)
        return -ENOMEM;
    scaled->median = median(before, scratch);
    const double least_before = scratch[0];
    scaled->after_median = median(after, scratch);
    scaled->least = scratch[0];
    scaled->greatest = scratch[after.count - 1];
    scaled->is_logarithm = least_before > 0 && scaled->least > 0;
    scaled->has_negatives = least_before < 0 || scaled->least < 0;
    scaled->before = transform(scratch, before, scaled->is_logarithm);
    scaled->after = transform(scratch + before.count, after, scaled->is_logarithm);
    const double mean = mean_of((struct psc_runs){scaled->before, before.count});
    scaled->mean = scaled->is_logarithm ? exp(mean) : mean;
    return 0;
}

static struct psc_estimate estimate_of(const struct scaled *scaled, struct shift shift)
{
    const bool is_logarithm = scaled->is_logarithm;
    const double start = shift.is_of_means ? scaled->mean : scaled->median;
    const double moved = is_logarithm ? start * exp(shift.middle) : start + shift.middle;
    const bool is_median = fabs(moved - scaled->after_median) <= 1e-9 * fabs(moved); /* but for rounding */
    struct psc_estimate estimate = {
        .before = fabs(start - scaled->median) <= 1e-9 * fabs(start) ? scaled->median : start,
        .after = is_median ? scaled->after_median : fmin(fmax(moved, scaled->least), scaled->greatest),
        .change = as_fraction(shift.middle, start, is_logarithm),
        .low = as_fraction(shift.low, start, is_logarithm),
        .high = as_fraction(shift.high, start, is_logarithm)};
    double *const fractions[] = {&estimate.change, &estimate.low, &estimate.high};
    for (size_t i = 0; !scaled->has_negatives && i < PSC_COUNT_OF(fractions); i++) {
        if (*fractions[i] < -1) /* a count cannot lose more than all */
            *fractions[i] = -1;
    }
    return estimate;
}

int psc_estimate_pairs(struct psc_runs before, struct psc_runs after, double alpha,
                       struct psc_estimate *estimate)
{
    struct scaled scaled;
    if (scale_runs(&scaled, before, after) < 0)
        return -ENOMEM;
    *estimate = estimate_of(&scaled, paired_shift(scaled.before, scaled.after, before.count, alpha));
    free(scaled.before);
    return 0;
}

int psc_estimate_runs(struct psc_runs before, struct psc_runs after, double drift, double alpha,
                      struct psc_estimate *estimate)
{
    struct scaled scaled;
    if (scale_runs(&scaled, before, after) < 0)
        return -ENOMEM;
    struct shift shift = unpaired_shift(scaled.before, before.count, scaled.after, after.count, alpha);
    const double spread = fmax(spread_of((struct psc_runs){scaled.before, before.count}),
                               spread_of((struct psc_runs){scaled.after, after.count}));
    const double size = scaled.is_logarithm ? 1 : fabs(scaled.mean);
    const double reach =
        drift > 0 ? psc_normal_quantile(alpha) * M_SQRT2 * fmax(drift * size, spread / 2) : 0;
    shift.low = shift.middle - hypot(shift.middle - shift.low, reach);
    shift.high = shift.middle + hypot(shift.high - shift.middle, reach);
    *estimate = estimate_of(&scaled, shift);
    estimate->least_reach = as_fraction(reach, size, scaled.is_logarithm);
    free(scaled.before);
    return 0;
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

struct psc_estimate psc_estimate_totals(struct psc_total before, struct psc_total after, double drift,
                                        double alpha)
{
    const double change = as_fraction(after.sum - before.sum, before.sum, false);
    const double middle = log(padded(after) / padded(before));
    const double reach = psc_normal_quantile(alpha) * sqrt(variance_of_logarithm(before) +
                                                           variance_of_logarithm(after) + 2 * drift * drift);
    struct psc_estimate estimate = {before.sum,
                                    after.sum,
                                    change,
                                    expm1(middle - reach),
                                    expm1(middle + reach),
                                    expm1(psc_normal_quantile(alpha) * M_SQRT2 * drift)};
    if (isfinite(reach) && isfinite(middle)) {
        estimate.low = fmin(estimate.low, change);
        estimate.high = fmax(estimate.high, change);
    } else {
        estimate.low = estimate.high = before.sum == 0 && after.sum == 0 ? 0 : NAN;
    }
    return estimate;
}
