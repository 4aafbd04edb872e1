/* Adding up what the hardware says about the accesses to a field. */
#ifndef PSC_MEMORY_ACCESS_STATS_H
#define PSC_MEMORY_ACCESS_STATS_H

#include <perfscope/memory_report.h>

enum psc_stat {
    PSC_STAT_COUNT,
    PSC_STAT_L1D,
    PSC_STAT_L2,
    PSC_STAT_L3,
    PSC_STAT_MHB,
    PSC_STAT_LOCAL_RAM,
    PSC_STAT_REMOTE_RAM,
    PSC_STAT_DTLB,
    PSC_STAT_STLB,
    PSC_STAT_TLB_MISS,
    PSC_STAT_CACHE_LATENCY, /* the first of the means */
    PSC_STAT_INSTRUCTION_LATENCY,
    PSC_STAT_DTLB_LATENCY,
    PSC_STAT_MHB_SLOTS,
    PSC_STATS,
};

enum psc_access_class { PSC_CLASS_LOADS, PSC_CLASS_PREFETCHES, PSC_CLASS_STORES, PSC_CLASSES };

/* Of one sample. Negative is unknown. */
struct psc_stat_values {
    int32_t values[PSC_STATS];
};

struct psc_stat_sums {
    uint64_t totals[PSC_STATS], samples[PSC_STATS];
};

/* `type` is known. */
enum psc_access_class psc_access_class(psc_access_type type);

/* Without a sample, only the count is known. */
void psc_stat_values_read(struct psc_stat_values *values, const psc_sample *sample);

/* Returns a bit for each stat that the values has. */
unsigned psc_stat_sums_add(struct psc_stat_sums *sums, const struct psc_stat_values *values);

/* A count that is not among the bits of `recorded` is unknown, not 0. */
psc_access_figures psc_stat_sums_finish(const struct psc_stat_sums *sums, unsigned recorded);

/* NaN where it is unknown. */
double psc_stat_value(const psc_access_figures *stats, enum psc_stat stat);

#endif
