/* The names of a field's stats. Each vendor measures other things, and calls them by other names. */
#include "export/memory.h"

/* clang-format off */
#define COUNT {"", "count", PSC_STAT_COUNT}
#define END {NULL, NULL, PSC_STATS}

static const struct psc_stat_column only_count[] = {COUNT, END};

static const struct psc_stat_column intel_load_titles[] = {
    COUNT,
    {"latency", "cache", PSC_STAT_CACHE_LATENCY}, {"latency", "instr.", PSC_STAT_INSTRUCTION_LATENCY},
    {"cache hits", "L1d", PSC_STAT_L1D}, {"cache hits", "LFB", PSC_STAT_MHB},
    {"cache hits", "L2", PSC_STAT_L2}, {"cache hits", "L3", PSC_STAT_L3},
    {"RAM hits", "local", PSC_STAT_LOCAL_RAM}, {"RAM hits", "remote", PSC_STAT_REMOTE_RAM},
    {"TLB", "hit", PSC_STAT_DTLB}, {"TLB", "miss", PSC_STAT_TLB_MISS},
    END,
};

static const struct psc_stat_column amd_load_titles[] = {
    COUNT,
    {"latency", "cache", PSC_STAT_CACHE_LATENCY}, {"latency", "uOp", PSC_STAT_INSTRUCTION_LATENCY},
    {"latency", "dTLB", PSC_STAT_DTLB_LATENCY},
    {"cache hits", "L1d", PSC_STAT_L1D}, {"cache hits", "L2", PSC_STAT_L2}, {"cache hits", "L3", PSC_STAT_L3},
    {"RAM hits", "local", PSC_STAT_LOCAL_RAM}, {"RAM hits", "remote", PSC_STAT_REMOTE_RAM},
    {"MAB", "no alloc.", PSC_STAT_MHB}, {"MAB", "slots", PSC_STAT_MHB_SLOTS},
    {"TLB", "dTLB", PSC_STAT_DTLB}, {"TLB", "STLB", PSC_STAT_STLB}, {"TLB", "miss", PSC_STAT_TLB_MISS},
    END,
};

static const struct psc_stat_column intel_store_titles[] = {
    COUNT, {"latency", "instr.", PSC_STAT_INSTRUCTION_LATENCY}, END,
};

static const struct psc_stat_column amd_store_titles[] = {
    COUNT,
    {"latency", "uOp", PSC_STAT_INSTRUCTION_LATENCY}, {"latency", "cache", PSC_STAT_CACHE_LATENCY},
    {"latency", "dTLB", PSC_STAT_DTLB_LATENCY},
    END,
};

#define HIT_KEYS \
    {"cache-hits", "l1d", PSC_STAT_L1D}, {"cache-hits", "l2", PSC_STAT_L2}, {"cache-hits", "l3", PSC_STAT_L3}, \
    {"cache-hits", "mhb", PSC_STAT_MHB}, \
    {"ram", "local", PSC_STAT_LOCAL_RAM}, {"ram", "remote", PSC_STAT_REMOTE_RAM}, \
    {"tlb", "dtlb", PSC_STAT_DTLB}, {"tlb", "stlb", PSC_STAT_STLB}, {"tlb", "miss", PSC_STAT_TLB_MISS}

static const struct psc_stat_column intel_load_keys[] = {
    COUNT,
    {"latency", "cache", PSC_STAT_CACHE_LATENCY}, {"latency", "instruction", PSC_STAT_INSTRUCTION_LATENCY},
    HIT_KEYS,
    END,
};

static const struct psc_stat_column amd_load_keys[] = {
    COUNT,
    {"latency", "cache-miss", PSC_STAT_CACHE_LATENCY}, {"latency", "uop", PSC_STAT_INSTRUCTION_LATENCY},
    {"latency", "dtlb", PSC_STAT_DTLB_LATENCY},
    HIT_KEYS,
    END,
};

static const struct psc_stat_column intel_store_keys[] = {
    COUNT, {"latency", "instruction", PSC_STAT_INSTRUCTION_LATENCY}, END,
};

static const struct psc_stat_column amd_store_keys[] = {
    COUNT,
    {"latency", "uop", PSC_STAT_INSTRUCTION_LATENCY}, {"latency", "cache", PSC_STAT_CACHE_LATENCY},
    {"latency", "dtlb", PSC_STAT_DTLB_LATENCY},
    END,
};
/* clang-format on */

const struct psc_stat_column *psc_stat_titles(const psc_memory_report *report, enum psc_access_class class)
{
    static const struct psc_stat_column *const lists[][2] = {
        [PSC_STATS_OF_NONE] = {only_count, only_count},
        [PSC_STATS_OF_INTEL] = {intel_load_titles, intel_store_titles},
        [PSC_STATS_OF_AMD] = {amd_load_titles, amd_store_titles},
    };
    return lists[report->vendor][class == PSC_CLASS_STORES];
}

const struct psc_stat_column *psc_stat_keys(const psc_memory_report *report, enum psc_access_class class)
{
    static const struct psc_stat_column *const lists[][2] = {
        [PSC_STATS_OF_NONE] = {only_count, only_count},
        [PSC_STATS_OF_INTEL] = {intel_load_keys, intel_store_keys},
        [PSC_STATS_OF_AMD] = {amd_load_keys, amd_store_keys},
    };
    return lists[report->vendor][class == PSC_CLASS_STORES];
}

const char *psc_class_title(enum psc_access_class class)
{
    return class == PSC_CLASS_PREFETCHES ? "software prefetches" : psc_class_key(class);
}

const char *psc_class_key(enum psc_access_class class)
{
    static const char *const keys[PSC_CLASSES] = {"loads", "software-prefetches", "stores"};
    return keys[class];
}

bool psc_stat_is_shown(const psc_memory_report *report, const psc_type_usage *type,
                       enum psc_access_class class, enum psc_stat stat)
{
    if (!(report->recorded[class] >> stat & 1))
        return false;
    const psc_field *field;
    for (size_t i = 0; (field = psc_type_usage_field(type, i)); i++)
        if (psc_field_stats(field, class)->count > 0)
            return true;
    return false;
}
