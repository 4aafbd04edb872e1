/*
 * The share of each thread that works during a region without entering it, such as an OpenMP worker.
 * Inherited events give only the sum, so this takes the kernel's accounts of each thread at both ends of a
 * window.
 */
#ifndef PSC_REGION_WORKERS_H
#define PSC_REGION_WORKERS_H

#include "count/usage.h"
#include "region/region.h"

struct psc_worker {
    pid_t tid;
    char name[PSC_THREAD_NAME_SIZE];
    struct psc_usage usage;
};

struct psc_worker_list {
    struct psc_worker *items; /* by thread id */
    size_t count, capacity;
};

struct psc_region_workers {
    bool is_open;
    int64_t cost;               /* nanoseconds of CPU time, for both ends of the last window */
    uint64_t time, window_time; /* of the windows in which they were looked at, and of all */
    double *watched;            /* for each entry: what all other threads counted in those windows */
    struct psc_worker_list at_begin, sums;
};

/* `config` has the threads of this process as its target. The caller is left out. */
int psc_workers_begin(struct psc_region_workers *workers, const psc_config *config);
int psc_workers_end(struct psc_region_workers *workers, const psc_config *config);

/* Leaves `name` as it is if the thread is gone. */
void psc_read_thread_name(char name[PSC_THREAD_NAME_SIZE], pid_t process, pid_t thread);

#endif
