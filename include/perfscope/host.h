/** @file
 * A description of a machine: its CPU, its PMUs and the limits that its kernel sets.
 */
#ifndef PERFSCOPE_HOST_H
#define PERFSCOPE_HOST_H

#include <perfscope/common.h>

PSC_BEGIN_API

/** It never changes, so any number of threads may share it. */
typedef struct psc_host psc_host;

/** Describe another machine than this one. */
typedef struct psc_host_options {
    size_t size;
    const char *cpu;    /**< A CPU model, such as "snb". */
    const char *sysfs;  /**< A directory in place of /sys/bus/event_source/devices. */
    const char *kernel; /**< A kernel version, such as "2.6.35". */
    uint8_t reserved[8];
} psc_host_options;

typedef enum psc_vendor {
    PSC_VENDOR_UNKNOWN,
    PSC_VENDOR_INTEL,
    PSC_VENDOR_AMD,
    PSC_VENDOR_ARM, /**< Any maker of Arm cores. */
} psc_vendor;

/** Strings are "" and signed numbers #PSC_UNKNOWN where they are not known. */
typedef struct psc_host_facts {
    const char *architecture; /**< As uname prints it. */
    const char *cpu_name;     /**< The maker's description. */
    const char *cpu_model;    /**< The short name that psc_host_options takes. */
    const char *kernel;       /**< The kernel release. */
    const char *online_cpus;  /**< A list such as "0-7". */
    int64_t max_frequency;    /**< Of the fastest core, in Hz. */
    int64_t max_sample_rate;  /**< Samples a second. */
    int64_t ring_budget;      /**< Bytes of rings that a user may lock, beyond RLIMIT_MEMLOCK. */
    psc_vendor vendor;
    int32_t family, model, stepping;
    int32_t cpu_count;
    int32_t page_size;
    int32_t general_counters; /**< Of the smallest core type, the watchdog's included. 0 without a PMU. */
    int32_t fixed_counters;
    int32_t max_stack_depth;
    int32_t paranoid; /**< kernel.perf_event_paranoid, or INT32_MAX where it is not known. */
    psc_flag nmi_watchdog;
    bool has_core_pmu;
    bool is_hybrid;
    bool is_virtual;
    bool has_pebs;
    bool needs_mem_loads_aux;
    bool has_ibs_op, has_ibs_fetch;
    bool has_ibs_l3_miss_filter;
    uint8_t reserved[6];
} psc_host_facts;

/** Describe this machine, or the one that `options` names. */
psc_host *psc_host_new(const psc_host_options *options);

/** What was made from `host` stays valid. */
void psc_host_free(psc_host *host);

/** The facts belong to `host`. */
const psc_host_facts *psc_host_describe(const psc_host *host);

PSC_END_API

#endif
