/* The one set of regions that a process has, through the start and end of threads, and fork. */
#ifndef PSC_REGION_STATE_H
#define PSC_REGION_STATE_H

#include "region/all_threads.h"
#include "region/settings.h"
#include "region/totals.h"

/* One region, as all threads share it. */
struct psc_shared_region {
    _Atomic uint64_t overlap; /* see overlap.h; it alone needs no lock */
    const char *name;
    size_t number;
    uint64_t threads;              /* that have begun it, one that got new events counting twice */
    struct psc_region_total ended; /* of the threads that are gone */
    struct psc_region_window window;
};

/* What begin and end add to one event. */
struct psc_read_cost {
    double per_call;       /* to their own region */
    double per_inner_call; /* to the regions around it */
};

/* The lock guards all that changes after the first begin. */
struct psc_regions {
    /* A forked child inherits these. */
    struct psc_region_settings settings;
    uint64_t clock_cost;              /* nanoseconds for one read of the clock */
    struct psc_read_cost *read_costs; /* for each entry */
    struct psc_strset refusals;
    bool is_forked;
    bool is_process_copy; /* this is a copy of the process, made to write its report, in which no thread goes
                             on */

    struct psc_regions_counted {
        pid_t pid, parent;
        int64_t started;          /* microseconds since 1970; 0 before the first begin */
        uint64_t monotonic_start; /* the same moment, in nanoseconds */
        struct psc_thread_regions *threads;
        uint64_t thread_count;   /* that have ever entered a region */
        struct psc_strset names; /* numbered as `regions` */
        PSC_ARRAY(struct psc_shared_region *) regions;
        size_t ended_rows; /* in all regions */
        _Atomic uint64_t failures;
        char first_failure[PSC_MESSAGE_SIZE];
    } counted;
};

extern struct psc_regions psc_regions __attribute__((visibility("hidden")));
extern atomic_bool psc_regions_are_off __attribute__((visibility("hidden")));

/* Reads the off switch, unless a begin has done so. */
bool psc_regions_check_off_switch(void);

/* Installs the handlers for fork and for the end of a thread. It must come before the lock is taken. */
int psc_regions_prepare(void);
bool psc_regions_are_prepared(void);

/* With the lock held: reads the environment and notes who this process is, unless that has been done. */
int psc_regions_start(void);

/* Sets up the process, the thread and the region as needed. `*region` stays NULL if regions are off. */
int psc_thread_region_find(const char *name, struct psc_thread_region **region);

/* Adds what the calling thread has counted to the totals of the process, and gives up its events. */
void psc_regions_retire_thread(void);

/*
 * With the lock held: the same for those of the `most` newest threads that are gone. That can happen without
 * a word, to one that leaves a region open in its very last destructor.
 */
void psc_regions_retire_vanished_threads(size_t most);

/* Returns `error`, and remembers its message for the report: few callers of begin and end check. */
int psc_region_failed(int error);

/* No thread may end in our code after this, which may be about to be unloaded. */
void psc_regions_forget_threads(void);

#endif
