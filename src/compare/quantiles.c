#include "compare/quantiles.h"

#include <math.h>

enum {
    BISECTIONS = 60,
    MAX_EXACT_SUM = 2500, /* past this, the normal approximation of a rank statistic errs on the safe side */
    MAX_DEGREES = 1000,
};

double psc_normal_quantile(double alpha)
{
    double low = 0, high = 40;
    for (int i = 0; i < BISECTIONS; i++) {
        const double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) > alpha ? &low : &high) = middle;
    }
    return high;
}

/* From 0 to `angle`. With t = sqrt(power + 1) tan(angle), this is in proportion to Student's distribution. */
static double integral_of_cosine_power(double angle, size_t power)
{
    const double cosine = cos(angle), sine = sin(angle);
    double integral = power % 2 ? sine : angle, term = power % 2 ? cosine * cosine * sine : cosine * sine;
    for (size_t n = power % 2 + 2; n <= power; n += 2) {
        integral = (term + (double)(n - 1) * integral) / (double)n;
        term *= cosine * cosine;
    }
    return integral;
}

double psc_student_quantile(double alpha, size_t degrees_of_freedom)
{
    const size_t degrees = degrees_of_freedom < MAX_DEGREES ? degrees_of_freedom : MAX_DEGREES;
    const double wanted = (1 - alpha) * integral_of_cosine_power(M_PI_2, degrees - 1);
    double low = 0, high = M_PI_2;
    for (int i = 0; i < BISECTIONS; i++) {
        const double middle = (low + high) / 2;
        *(integral_of_cosine_power(middle, degrees - 1) < wanted ? &low : &high) = middle;
    }
    return sqrt((double)degrees) * tan(high);
}

/* `counts[k]` of the equally likely outcomes give the statistic the value k. */
static size_t exact_bound(double alpha, const double *counts, size_t max_sum)
{
    double all = 0, tail = 0;
    for (size_t k = 0; k <= max_sum; k++)
        all += counts[k];
    size_t rank = 0;
    while (rank <= max_sum && 2 * (tail += counts[rank]) <= alpha * all)
        rank++;
    return rank;
}

static size_t approximate_bound(double alpha, size_t max_sum, double variance)
{
    return (size_t)fmax(0, (double)max_sum / 2 - psc_normal_quantile(alpha) * sqrt(variance) + 0.5);
}

size_t psc_signed_rank_bound(double alpha, size_t count)
{
    const size_t max_sum = count * (count + 1) / 2;
    if (max_sum > MAX_EXACT_SUM)
        return approximate_bound(alpha, max_sum, (double)max_sum * (double)(2 * count + 1) / 12);
    double counts[MAX_EXACT_SUM + 1] = {1};
    for (size_t rank = 1; rank <= count; rank++) {
        for (size_t k = max_sum; k >= rank; k--)
            counts[k] += counts[k - rank];
    }
    return exact_bound(alpha, counts, max_sum);
}

/* The counts are the coefficients of a Gaussian binomial: the product of (1 - q^(n+i)) / (1 - q^i). */
size_t psc_rank_sum_bound(double alpha, size_t count, size_t other_count)
{
    const size_t max_sum = count * other_count;
    if (max_sum > MAX_EXACT_SUM)
        return approximate_bound(alpha, max_sum, (double)max_sum * (double)(count + other_count + 1) / 12);
    double counts[MAX_EXACT_SUM + 1] = {1};
    for (size_t i = 1; i <= count; i++) {
        for (size_t k = max_sum; k >= other_count + i; k--)
            counts[k] -= counts[k - other_count - i];
        for (size_t k = i; k <= max_sum; k++)
            counts[k] += counts[k - i];
    }
    return exact_bound(alpha, counts, max_sum);
}
