/*
 * How many samples each of a timer's counts for.
 *
 * Those of the ptrace timer stand for different amounts of CPU time. Their times are laid end to end, site by
 * site, and cut into as many equal parts as there are samples. Each counts for the cuts that fall into it.
 * This is systematic resampling: the total stays, and no site is off by more than one.
 */
#include "memory/mapper.h"

#include <math.h>

static uint64_t cuts_until(const struct psc_timer_totals *totals, uint64_t time)
{
    return (uint64_t)llround((double)time / (double)totals->time * (double)totals->samples);
}

static uint32_t take_cuts(const struct psc_timer_totals *totals, uint64_t *time, uint32_t period)
{
    const uint64_t before = cuts_until(totals, *time);
    *time += period;
    return (uint32_t)(cuts_until(totals, *time) - before);
}

/* Fills in where each site's time begins, and returns where the last ends. */
static uint64_t lay_out_sites(const struct psc_mapper *mapper, uint64_t *starts)
{
    uint64_t end = 0;
    for (size_t i = 0; i < mapper->samples.count; i++)
        starts[psc_observations_of(mapper, &mapper->samples.items[i])->site] += mapper->weights.items[i];
    for (size_t i = 0; i < mapper->sites.count; i++) {
        const uint64_t time = starts[i];
        starts[i] = end;
        end += time;
    }
    return end;
}

int psc_mapper_weigh(struct psc_mapper *mapper, const struct psc_timer_totals *totals)
{
    if (!totals->periods_differ) {
        psc_array_release(&mapper->weights);
        PSC_EACH (undecoded, &mapper->undecoded)
            undecoded->weight = 1;
        return 0;
    }
    uint64_t *starts = psc_calloc(mapper->sites.count, sizeof *starts);
    if (!starts)
        return -ENOMEM;
    uint64_t end = lay_out_sites(mapper, starts), listed = mapper->undecoded.count;
    for (size_t i = 0; i < mapper->samples.count; i++) {
        const struct psc_observed_sample *sample = &mapper->samples.items[i];
        uint64_t *time = &starts[psc_observations_of(mapper, sample)->site];
        uint32_t *weight = &mapper->weights.items[i];
        *weight = sample->is_from_hardware ? 1 : take_cuts(totals, time, *weight);
        listed += !sample->is_from_hardware;
    }
    free(starts);
    PSC_EACH (undecoded, &mapper->undecoded)
        undecoded->weight = take_cuts(totals, &end, undecoded->weight);
    /* The samples that show no access are in neither list, and have the cuts that are left. */
    mapper->report->facts.no_access -= totals->samples - listed;
    mapper->report->facts.no_access += totals->samples - cuts_until(totals, end);
    return 0;
}
