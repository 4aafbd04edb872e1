/** @file
 * Whom to observe and how: the settings that counters and samplers share.
 */
#ifndef PERFSCOPE_CONFIG_H
#define PERFSCOPE_CONFIG_H

#include <perfscope/common.h>

#include <stdio.h>
#include <sys/types.h>

PSC_BEGIN_API

/** What the parts of a counter's result are. */
typedef enum psc_split {
    PSC_SPLIT_DEFAULT, /**< They follow from the target, and only the total is written. */
    PSC_SPLIT_CPU,     /**< This and the next two need `all_processes` or a cgroup. */
    PSC_SPLIT_CORE,
    PSC_SPLIT_SOCKET,
    PSC_SPLIT_THREAD, /**< It needs `pids`, `tids` or `existing_threads`. */
} psc_split;

/**
 * Without a target, a counter observes the calling thread. A sampler observes the whole process: the
 * threads that it has at open, later ones, and child processes that start after open. Both do so on
 * every CPU, kernel included.
 *
 * `pids` and `tids` can be combined. They, `calling_thread`, `existing_threads`, `all_processes`, a cgroup
 * and `thread_slots` otherwise exclude each other. `cpus` narrows any of them.
 */
typedef struct psc_config {
    size_t size;
    const struct psc_catalog *catalog; /**< Where names are looked up. Default: this machine's built-ins. */
    const char *cpus;                  /**< Observe only on these CPUs, such as "0,4-7". */
    const pid_t *pids;                 /**< Observe every thread that these processes have at open. */
    size_t pid_count;
    const pid_t *tids; /**< Observe these threads. */
    size_t tid_count;
    const char *cgroup;      /**< Observe a cgroup: its directory, or its name below the cgroup mount. */
    FILE *debug;             /**< Print each event's attributes here as it is opened. Not copied. */
    int cgroup_fd;           /**< Observe the cgroup that this is open on, unless it is 0. Not closed. */
    uint32_t thread_slots;   /**< Counter: so many threads each start and stop a slot of their own. */
    uint32_t max_groups;     /**< Counter: the most hardware groups per PMU. Default: no limit. */
    uint32_t max_group_size; /**< Counter: the most hardware events in a group. Default: detected. */
    bool all_processes;      /**< Observe whatever runs on `cpus`, or on all CPUs. */
    bool existing_threads;   /**< Observe every thread that this process has at open. */
    bool child_threads;      /**< Also observe the threads and processes created after open. */
    bool start_on_exec;      /**< After start, observe the target only from its next exec on. */
    bool exclude_user;
    bool exclude_kernel;
    bool exclude_hypervisor;
    bool exclude_idle;
    bool exclude_guest;
    bool exclude_host;
    bool pinned;             /**< Keep the events on the PMU instead of sharing it in turns. */
    bool strict;             /**< Fail where kernel activity is refused, instead of going user-only. */
    bool keep_going;         /**< An event that cannot be opened is unavailable instead of an error. */
    bool accumulate;         /**< Counter: add each interval to the earlier ones. */
    bool pause_at_stop;      /**< Counter: give the hardware counters back at every stop. */
    bool exclude_user_reads; /**< Counter: always read through the kernel, never from the registers. */
    bool calling_thread;     /**< Observe only the thread that opens it, as a counter does by default. */
    uint8_t split;           /**< Counter: a #psc_split. Results are then written part by part. */
    uint8_t reserved[6];
} psc_config;

PSC_END_API

#endif
