/* Which samples waited for memory, and for which access. */
#include "memory/mapper.h"

static const double missing = 0.5; /* the miss rate from which a store can hold up others */

/*
 * A store that misses does not wait: it stays in the store buffer. What waits is a later store when that is
 * full, or an atomic instruction, which empties it. So a store whose own line is in the cache was held up by
 * the last one whose line was not.
 */
static void blame_earlier_store(const struct psc_mapper *mapper, struct psc_observed_sample *sample)
{
    const struct psc_observation *chosen = psc_chosen(mapper, sample);
    if (!chosen || !psc_site_of(mapper, chosen)->writes || psc_miss_rate(mapper, sample, chosen) >= missing)
        return;
    PSC_EACH_OBSERVATION (seen, mapper, sample) {
        if ((seen->role == PSC_ROLE_BEFORE || seen->role == PSC_ROLE_IN_LOOP) &&
            psc_site_of(mapper, seen)->writes && psc_miss_rate(mapper, sample, seen) >= missing) {
            sample->choice = (unsigned)(seen - psc_observations_of(mapper, sample)) % 64U;
            return;
        }
    }
}

/* Of a site that sometimes misses, that share of the samples counts. */
static bool timer_waited(const struct psc_mapper *mapper, const struct psc_observed_sample *sample)
{
    const struct psc_observation *seen = psc_chosen(mapper, sample);
    double rate = seen ? psc_miss_rate(mapper, sample, seen) : sample->choice == PSC_IN_DOUBT;
    if (!seen) {
        seen = psc_observations_of(mapper, sample);
        PSC_EACH_OBSERVATION (other, mapper, sample)
            if (other->role == PSC_ROLE_CANDIDATE && psc_miss_rate(mapper, sample, other) < rate)
                rate = psc_miss_rate(mapper, sample, other);
    }
    struct psc_access_site *site = psc_site_of(mapper, seen);
    const double weight = psc_weight_of(mapper, sample);
    if (weight == 0)
        return rate >= 0.5;
    site->owed += rate * weight;
    if (rate == 0 || (rate < 1 && site->owed < weight / 2))
        return false;
    site->owed -= weight;
    return true;
}

static bool hardware_waited(const struct psc_mapper *mapper, size_t sample)
{
    if (mapper->stats.count == 0 || mapper->method == PSC_METHOD_PAGE_FAULTS)
        return mapper->method == PSC_METHOD_PAGE_FAULTS;
    const int32_t *values = mapper->stats.items[sample].values;
    return values[PSC_STAT_L1D] == 0 || values[PSC_STAT_TLB_MISS] == 1;
}

int psc_mapper_find_waiting(struct psc_mapper *mapper)
{
    for (size_t i = 0; i < mapper->samples.count; i++) {
        struct psc_observed_sample *sample = &mapper->samples.items[i];
        if (!sample->is_from_hardware)
            blame_earlier_store(mapper, sample);
        sample->is_waiting = sample->is_from_hardware ? !mapper->is_paired && hardware_waited(mapper, i)
                                                      : timer_waited(mapper, sample);
    }
    return 0;
}
