/*
 * Choosing the access that a sample waited for, where several instructions lead to the sampled one.
 *
 * The registers rule out different candidates in different samples. That gives each candidate's share of the
 * samples at the join, by expectation maximization. Where they tell nothing, what misses the cache is
 * likelier to have been waited for than what does not.
 */
#include "memory/mapper.h"

#include <string.h>

enum { ROUNDS = 40 };

static const double certain = 0.8; /* the probability from which a sample is not in doubt */

static int compare_joins(const void *left, const void *right)
{
    const struct psc_join_sample *a = left, *b = right;
    return a->join != b->join ? PSC_ORDER(a->join, b->join)
                              : memcmp(a->likelihoods, b->likelihoods, sizeof a->likelihoods);
}

/* NULL for no access. */
static const struct psc_observation *candidate_of(const struct psc_mapper *mapper,
                                                  const struct psc_join_sample *join, size_t index)
{
    if (join->sample == PSC_NOWHERE || join->choices[index] == PSC_NO_CHOICE)
        return NULL;
    return psc_observations_of(mapper, &mapper->samples.items[join->sample]) + join->choices[index];
}

static void set_priors(const struct psc_mapper *mapper, const struct psc_join_sample *first,
                       const struct psc_join_sample *end, double *shares)
{
    memset(shares, 0, PSC_MAX_CANDIDATES * sizeof *shares);
    for (const struct psc_join_sample *join = first; join < end; join++) {
        for (size_t i = 0; i < PSC_MAX_CANDIDATES; i++) {
            if (!join->likelihoods[i] || shares[i] > 0)
                continue;
            const struct psc_observation *seen = candidate_of(mapper, join, i);
            shares[i] = seen ? 0.05 + psc_site_of(mapper, seen)->spread.miss_rate : 0.02;
            shares[i] *= join->loop_entries >> i & 1 ? 0.02 : 1;
        }
    }
}

static void find_posteriors(const struct psc_join_sample *join, const double *shares, double *posteriors)
{
    double sum = 0;
    for (size_t i = 0; i < PSC_MAX_CANDIDATES; i++)
        sum += posteriors[i] = (shares[i] + 1e-9) * join->likelihoods[i];
    for (size_t i = 0; i < PSC_MAX_CANDIDATES; i++)
        posteriors[i] /= sum;
}

/* The end of the samples that have the same candidates and likelihoods. */
static const struct psc_join_sample *end_of_equals(const struct psc_join_sample *join,
                                                   const struct psc_join_sample *end)
{
    while (end - join > 1) {
        const struct psc_join_sample *middle = join + (end - join) / 2;
        if (compare_joins(join, middle) == 0)
            join = middle;
        else
            end = middle;
    }
    return end;
}

static void improve(const struct psc_join_sample *first, const struct psc_join_sample *end, double *shares)
{
    double sums[PSC_MAX_CANDIDATES] = {0}, posteriors[PSC_MAX_CANDIDATES];
    for (const struct psc_join_sample *join = first, *next; join < end; join = next) {
        next = end_of_equals(join, end);
        find_posteriors(join, shares, posteriors);
        for (size_t i = 0; i < PSC_MAX_CANDIDATES; i++)
            sums[i] += posteriors[i] * (double)(next - join) / (double)(end - first);
    }
    memcpy(shares, sums, sizeof sums);
}

static bool have_same_outcome(const struct psc_mapper *mapper, const struct psc_join_sample *join, size_t i,
                              size_t j)
{
    const struct psc_observation *a = candidate_of(mapper, join, i), *b = candidate_of(mapper, join, j);
    if (!a || !b)
        return a == b;
    const struct psc_observed_sample *sample = &mapper->samples.items[join->sample];
    const struct psc_place here = psc_place_of(mapper, sample, a), there = psc_place_of(mapper, sample, b);
    return here.type == there.type && (here.type == PSC_NOWHERE || here.offset == there.offset);
}

static void choose(struct psc_mapper *mapper, const struct psc_join_sample *join, const double *shares)
{
    double posteriors[PSC_MAX_CANDIDATES], agreeing = 0;
    size_t best = 0;
    find_posteriors(join, shares, posteriors);
    for (size_t i = 1; i < PSC_MAX_CANDIDATES; i++)
        best = posteriors[i] > posteriors[best] ? i : best;
    for (size_t i = 0; i < PSC_MAX_CANDIDATES; i++)
        if (join->likelihoods[i] && (i == best || have_same_outcome(mapper, join, i, best)))
            agreeing += posteriors[i];
    mapper->samples.items[join->sample].choice =
        (agreeing >= certain ? join->choices[best] : PSC_IN_DOUBT) % 64U;
}

int psc_mapper_resolve_joins(struct psc_mapper *mapper)
{
    psc_array_sort(&mapper->joins, compare_joins);
    for (size_t from = 0, until = 0; from < mapper->joins.count; from = until) {
        while (until < mapper->joins.count &&
               mapper->joins.items[until].join == mapper->joins.items[from].join)
            until++;
        const struct psc_join_sample *first = &mapper->joins.items[from], *end = first + (until - from);
        double shares[PSC_MAX_CANDIDATES];
        set_priors(mapper, first, end, shares);
        for (int round = 0; round < ROUNDS; round++)
            improve(first, end, shares);
        for (const struct psc_join_sample *join = first; join < end; join++)
            if (join->sample != PSC_NOWHERE)
                choose(mapper, join, shares);
    }
    return 0;
}
