/* The CPU models that have a name here, and the designs of their cores. */
#ifndef PSC_HOST_MODEL_H
#define PSC_HOST_MODEL_H

#include <perfscope/host.h>

/* Cores of one design count the same events. Bits, so that a row of a table can name several. */
enum psc_core_design {
    CORE_OTHER_INTEL = 1 << 0,
    CORE_SANDY_BRIDGE = 1 << 1,
    CORE_IVY_BRIDGE = 1 << 2,
    CORE_HASWELL = 1 << 3,
    CORE_BROADWELL = 1 << 4,
    CORE_SKYLAKE = 1 << 5,
    CORE_ICE_LAKE = 1 << 6,
    CORE_GOLDEN_COVE = 1 << 7,
    CORE_REDWOOD_COVE = 1 << 8,
    CORE_LION_COVE = 1 << 9,
    CORE_GRACEMONT = 1 << 10,
    CORE_CRESTMONT = 1 << 11,
    CORE_SKYMONT = 1 << 12,
    CORE_OTHER_AMD = 1 << 13,
    CORE_K10 = 1 << 14,
    CORE_ZEN1 = 1 << 15,
    CORE_ZEN2 = 1 << 16,
    CORE_ZEN3 = 1 << 17,
    CORE_ZEN4 = 1 << 18,
    CORE_ZEN5 = 1 << 19,
    CORE_PMUV3 = 1 << 20,
};

/* The designs from `first` to `last`, in the order above. */
#define CORES(first, last) (2U * CORE_##last - CORE_##first)
#define CORES_INTEL CORES(OTHER_INTEL, SKYMONT)
#define CORES_INTEL_BIG CORES(SANDY_BRIDGE, LION_COVE)
#define CORES_INTEL_SMALL CORES(GRACEMONT, SKYMONT)
#define CORES_AMD CORES(OTHER_AMD, ZEN5)
#define CORES_ZEN CORES(ZEN1, ZEN5)
#define CORES_X86 (CORES_INTEL | CORES_AMD)

struct psc_cpu_model {
    const char *name, *description;
    uint32_t core;
    int family;              /* on Arm, the implementer */
    const char *models;      /* such as "0x4e,0x50-0x5f"; on Arm, part numbers */
    const char *table;       /* libpfm4's name for its events, if not `name` */
    const char *kernel_name; /* what caps/pmu_name holds, where that tells the model */
    uint32_t small_core;     /* of a hybrid CPU */
    const char *small_table;
    int first_stepping;
    bool is_server;
};

/* NULL past the end, or where there is none. */
const struct psc_cpu_model *psc_model_at(size_t index);
const struct psc_cpu_model *psc_model_named(const char *name);
const struct psc_cpu_model *psc_model_of_cpu(psc_vendor vendor, int family, int model, int stepping);
const struct psc_cpu_model *psc_model_of_kernel_name(const char *kernel_name, bool is_server);

psc_vendor psc_core_vendor(uint32_t core);

/* What each hardware thread has while its sibling runs too, or PSC_UNKNOWN. */
int psc_core_general_counters(uint32_t core);
int psc_core_fixed_counters(uint32_t core);

#endif
