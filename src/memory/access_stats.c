#include "memory/access_stats.h"

#include "base/flag.h"

#include <math.h>
#include <string.h>

static const size_t offsets[PSC_STATS] = {
    [PSC_STAT_COUNT] = offsetof(psc_access_figures, count),
    [PSC_STAT_L1D] = offsetof(psc_access_figures, l1d_hits),
    [PSC_STAT_L2] = offsetof(psc_access_figures, l2_hits),
    [PSC_STAT_L3] = offsetof(psc_access_figures, l3_hits),
    [PSC_STAT_MHB] = offsetof(psc_access_figures, mhb_hits),
    [PSC_STAT_LOCAL_RAM] = offsetof(psc_access_figures, local_ram_hits),
    [PSC_STAT_REMOTE_RAM] = offsetof(psc_access_figures, remote_ram_hits),
    [PSC_STAT_DTLB] = offsetof(psc_access_figures, dtlb_hits),
    [PSC_STAT_STLB] = offsetof(psc_access_figures, stlb_hits),
    [PSC_STAT_TLB_MISS] = offsetof(psc_access_figures, tlb_misses),
    [PSC_STAT_CACHE_LATENCY] = offsetof(psc_access_figures, cache_latency),
    [PSC_STAT_INSTRUCTION_LATENCY] = offsetof(psc_access_figures, instruction_latency),
    [PSC_STAT_DTLB_LATENCY] = offsetof(psc_access_figures, dtlb_latency),
    [PSC_STAT_MHB_SLOTS] = offsetof(psc_access_figures, mhb_slots),
};

enum psc_access_class psc_access_class(psc_access_type type)
{
    return type == PSC_ACCESS_LOAD    ? PSC_CLASS_LOADS
           : type == PSC_ACCESS_STORE ? PSC_CLASS_STORES
                                      : PSC_CLASS_PREFETCHES;
}

static int32_t cache_latency(const psc_data_access *data)
{
    const int64_t latency =
        data->cache_access_latency >= 0 ? data->cache_access_latency : data->cache_miss_latency;
    /* IBS times only misses. Its hits count as 0, so that a mean is the cost of an average access. */
    if (latency < 0 && data->is_l1d_hit.yes && psc_flag_is_known(data->allocated_no_mab))
        return data->type == PSC_ACCESS_LOAD ? 0 : PSC_UNKNOWN;
    return latency < INT32_MAX ? (int32_t)latency : INT32_MAX;
}

static void take_data_access(int32_t *values, const psc_data_access *data)
{
    values[PSC_STAT_L1D] = psc_flag_number(data->is_l1d_hit);
    values[PSC_STAT_L2] = psc_flag_number(data->is_l2_hit);
    values[PSC_STAT_L3] = psc_flag_number(data->is_l3_hit);
    values[PSC_STAT_MHB] = psc_flag_number(psc_flag_is_known(data->allocated_no_mab) ? data->allocated_no_mab
                                                                                     : data->is_mhb_hit);
    if (psc_flag_is_known(data->is_memory_hit)) {
        values[PSC_STAT_LOCAL_RAM] = data->is_memory_hit.yes && !data->is_remote.yes;
        values[PSC_STAT_REMOTE_RAM] = data->is_memory_hit.yes && data->is_remote.yes;
    }
    values[PSC_STAT_DTLB] = psc_flag_number(data->dtlb_hit);
    if (psc_flag_is_known(data->dtlb_hit))
        values[PSC_STAT_TLB_MISS] = data->dtlb_hit.no && data->stlb_hit.no;
    /* Intel names the second level only when both miss, which does not make its hits known. */
    if (data->dtlb_hit.yes || data->stlb_hit.yes || data->dtlb_refill_latency >= 0)
        values[PSC_STAT_STLB] = psc_flag_number(data->stlb_hit);
    values[PSC_STAT_CACHE_LATENCY] = cache_latency(data);
    values[PSC_STAT_DTLB_LATENCY] = data->dtlb_refill_latency;
    values[PSC_STAT_MHB_SLOTS] = data->mhb_slots_allocated;
}

void psc_stat_values_read(struct psc_stat_values *values, const psc_sample *sample)
{
    const psc_instruction *instruction = sample ? sample->instruction : NULL;
    memset(values, PSC_UNKNOWN, sizeof *values);
    values->values[PSC_STAT_COUNT] = 1;
    if (sample && sample->data_access)
        take_data_access(values->values, sample->data_access);
    if (instruction)
        values->values[PSC_STAT_INSTRUCTION_LATENCY] = instruction->retirement_latency >= 0
                                                           ? instruction->retirement_latency
                                                           : instruction->uop_tag_to_completion;
}

unsigned psc_stat_sums_add(struct psc_stat_sums *sums, const struct psc_stat_values *values)
{
    unsigned known = 0;
    for (unsigned i = 0; i < PSC_STATS; i++) {
        if (values->values[i] >= 0) {
            sums->totals[i] += (uint64_t)values->values[i];
            sums->samples[i]++;
            known |= 1U << i;
        }
    }
    return known;
}

psc_access_figures psc_stat_sums_finish(const struct psc_stat_sums *sums, unsigned recorded)
{
    psc_access_figures stats = {0};
    for (unsigned i = 0; i < PSC_STATS; i++) {
        const int64_t count = recorded >> i & 1 ? (int64_t)sums->totals[i] : PSC_UNKNOWN;
        const double mean = sums->samples[i] ? (double)sums->totals[i] / (double)sums->samples[i] : NAN;
        memcpy((char *)&stats + offsets[i], i < PSC_STAT_CACHE_LATENCY ? (const void *)&count : &mean,
               sizeof count);
    }
    return stats;
}

double psc_stat_value(const psc_access_figures *stats, enum psc_stat stat)
{
    const void *value = (const char *)stats + offsets[stat];
    if (stat >= PSC_STAT_CACHE_LATENCY)
        return *(const double *)value;
    return *(const int64_t *)value < 0 ? NAN : (double)*(const int64_t *)value;
}
