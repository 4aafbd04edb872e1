/* The inside of a host, for the files that fill it in. */
#ifndef PSC_HOST_INTERNAL_H
#define PSC_HOST_INTERNAL_H

#include "host/host.h"

#include <stdatomic.h>

enum { MAX_CORE_TYPES = 8 };

struct psc_host {
    atomic_uint references;
    psc_host_facts facts;
    const struct psc_cpu_model *model;
    bool is_this_machine, has_chosen_kernel;
    char *sysfs; /* NULL where the PMUs come from the model or from a header */
    PSC_ARRAY(struct psc_pmu) pmus;
    const struct psc_pmu *cores[MAX_CORE_TYPES + 1]; /* ends with NULL */
    struct psc_pmu absent_core;
    struct psc_cpu_list online;
    char *online_text;
    int general_counters, fixed_counters; /* as the CPU reports them, or PSC_UNKNOWN */
    char architecture[65], kernel[65], cpu_name[128], cpu_id[64];
};

/* Takes the vendor, family, model and stepping from an id in the form of psc_host_cpu_id(). */
void psc_host_set_cpu_id(psc_host *host, const char *id);

/* The CPU that this code runs on. There is one version for each architecture. */
void psc_host_read_cpu(psc_host *host);

/* This machine's CPU, kernel and limits. */
int psc_host_read_machine(psc_host *host);
void psc_host_read_frequency(psc_host *host);

/* NULL without memory. The pointer lasts until the next PMU is added. */
struct psc_pmu *psc_host_add_pmu(psc_host *host, const char *name, uint32_t type);
int psc_host_read_pmus(psc_host *host);
int psc_host_add_model_pmus(psc_host *host);

/* What sysfs would hold for a PMU of a known design. NULL past the end. */
struct psc_built_in_file {
    const char *pmu; /* NULL for the core PMU */
    uint32_t cores;
    const char *path, *text;
};

const struct psc_built_in_file *psc_built_in_file_after(const struct psc_pmu *pmu,
                                                        const struct psc_built_in_file *last);

#endif
