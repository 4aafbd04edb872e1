/* A machine as plain data, read from sysfs or rebuilt from a recording's header. */
#ifndef PSC_HOST_HOST_H
#define PSC_HOST_HOST_H

#include "base/alloc.h"
#include "base/cpu_list.h"
#include "host/model.h"

#include <perfscope/host.h>

enum psc_pmu_kind {
    PMU_CORE,     /* the CPU's own counters: one PMU for each core type */
    PMU_SOFTWARE, /* joins any group, and costs nothing while it is on */
    PMU_TRACING,  /* watchpoints, tracepoints, probes: joins any group, and costs at each hit */
    PMU_IBS,      /* ibs_op and ibs_fetch */
    PMU_PACKAGE,  /* uncore, RAPL, cstate: opened for no task, on each CPU of `cpus` */
    PMU_OTHER,    /* per task, in groups of its own, such as msr */
};

struct psc_pmu {
    char *name;
    uint32_t type;
    enum psc_pmu_kind kind;
    struct psc_cpu_list cpus; /* from `cpus` or `cpumask`; empty for all */
    int max_precise;          /* PSC_UNKNOWN where sysfs does not tell */
    int general_counters;     /* of a core PMU, or PSC_UNKNOWN */
    int fixed_counters;
    uint32_t core;    /* of a core PMU or IBS: its design, as one CORE_* bit; 0 if unknown */
    bool is_built_in; /* described from the CPU model, as sysfs does not have it */
};

/* The file's text without its newline, such as "format/swfilt" or "caps/branches". False if absent. */
bool psc_pmu_read(const psc_host *host, const struct psc_pmu *pmu, const char *file, char *text, size_t size);

/* Whether it has the file. False for a `pmu` of NULL. */
bool psc_pmu_has(const psc_host *host, const struct psc_pmu *pmu, const char *file);

/* Calls `visit` with the name of each file in a folder such as "events", until it returns other than 0. */
typedef int pmu_file_fn(void *context, const char *name);
int psc_pmu_each_file(const psc_host *host, const struct psc_pmu *pmu, const char *folder, pmu_file_fn *visit,
                      void *context);

/* A count of references changes even in an object that is shared as const. */
static inline void *psc_unconst(const void *object)
{
    return (void *)(uintptr_t)object;
}

/* Another reference, for psc_host_free(). */
psc_host *psc_host_retain(const psc_host *host);

/* NULL past the end, or where there is none. */
const struct psc_pmu *psc_host_pmu_at(const psc_host *host, size_t index);
const struct psc_pmu *psc_host_pmu_named(const psc_host *host, const char *name);
const struct psc_pmu *psc_host_pmu_of_type(const psc_host *host, uint32_t type);

/* The core PMUs, or stand-ins where the host has none: there is always one. NULL past the end. */
const struct psc_pmu *psc_host_core_at(const psc_host *host, size_t index);

/* Like psc_host_pmu_of_type(), with a stand-in for a type that the host lacks. */
const struct psc_pmu *psc_host_pmu_or_stand_in(const psc_host *host, uint32_t type);

/* False for a host made from a CPU model, a sysfs tree or a header. */
bool psc_host_is_this_machine(const psc_host *host);

/* NULL if unknown. */
const struct psc_cpu_model *psc_host_model(const psc_host *host);

/* Whether its model is among `names`, which have spaces between them. */
bool psc_host_is_one_of(const psc_host *host, const char *names);

/* Whether the design of each core type is among these CORE_* bits. */
bool psc_host_has_only_cores(const psc_host *host, uint32_t designs);

/* KERNEL() of the release. An unknown kernel counts as newer than all. */
#define KERNEL(major, minor, patch) ((uint32_t)(major) << 20 | (uint32_t)(minor) << 10 | (uint32_t)(patch))
uint32_t psc_host_kernel(const psc_host *host);

/* Whether the options named a kernel, which then need not be the one behind the sysfs tree. */
bool psc_host_has_chosen_kernel(const psc_host *host);

const struct psc_cpu_list *psc_host_online_cpus(const psc_host *host);

/* As perf.data has it: "GenuineIntel,6,85,4", or the MIDR in hex on Arm. "" if unknown. */
const char *psc_host_cpu_id(const psc_host *host);

/* What a recording's header says about its machine. Any string may be NULL. */
struct psc_host_header {
    const char *architecture, *cpu_id, *cpu_name, *kernel;
    int cpu_count;
    const struct host_header_pmu {
        const char *name;
        uint32_t type;
    } * pmus;
    size_t pmu_count;
};

psc_host *psc_host_from_header(const struct psc_host_header *header);

#endif
