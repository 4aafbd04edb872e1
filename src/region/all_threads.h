/*
 * The work of all threads and children during a region.
 *
 * The process has one more event set, on all its threads and inherited by those to come. A *window* lasts for
 * as long as any thread is in the region, and that set is read at its two ends. Each thread in the window
 * reads its own events just outside it. What the process counted beyond that is the work of the others:
 * exactly 0 if there are none, and never anything that an entering thread has counted itself.
 *
 * Reading that set takes microseconds. A region may spend 1% of its time on that, plus a small allowance for
 * its first calls. Once this budget is used up, its calls get no window.
 */
#ifndef PSC_REGION_ALL_THREADS_H
#define PSC_REGION_ALL_THREADS_H

#include "region/region.h"
#include "region/workers.h"

struct psc_shared_region;

/* What the windows of a region cover. */
struct psc_window_cover {
    uint64_t calls, time;        /* the entering threads' own */
    struct psc_counts *entering; /* for each entry: what those threads counted around the windows */
};

struct psc_range {
    double min, max;
};

struct psc_region_window {
    uint32_t inside;                /* threads */
    bool is_spoiled;                /* a reading of the open window has failed */
    int64_t budget;                 /* nanoseconds that are left; below 0 while it uses its allowance */
    uint64_t count;                 /* of the windows that have closed */
    PSC_ARRAY(uint64_t) begin;      /* the reading of the process */
    struct psc_window_cover open;   /* by the threads that have left the open window */
    struct psc_window_cover closed; /* by all windows before it */
    struct psc_counts *process;     /* for each entry, in the closed windows; NULL before the first */
    struct psc_range *ranges;       /* the same, in a single window */
    struct psc_region_workers workers;
};

/* Nanoseconds: a call that takes this long pays for a window. */
extern _Atomic uint64_t psc_long_call_time __attribute__((visibility("hidden")));

/* These three take the lock. Nothing fails: calls that no window covers show in the report. */
void psc_window_enter(struct psc_thread_regions *thread, struct psc_thread_region *region);
void psc_window_leave(struct psc_thread_regions *thread, struct psc_thread_region *region);

/* A call without a window has turned out to be long, so the next gets one again. */
void psc_window_resume(struct psc_thread_region *region, uint64_t time);

/* The caller of all the others holds the lock. */

bool psc_window_is_affordable(const struct psc_shared_region *shared);

/* The thread is gone, or has lost its events. */
void psc_window_abandon(struct psc_thread_regions *thread, struct psc_thread_region *region);

/* Once the settings are read, and before any thread has events. */
void psc_all_threads_plan(void);

/* In the first thread that enters a region. */
void psc_all_threads_start(void);

/* Gives up the events in a child. */
void psc_all_threads_close(void);

/* The same, and starts again from nothing. */
void psc_all_threads_forget(void);

/* Brings psc_all_threads_have_others() up to date. It must run in the process itself, not in a copy. */
void psc_all_threads_look_for_others(void);

/* Whether any thread or child but the first to enter a region has worked since then. */
bool psc_all_threads_have_others(void);

/* NULL, or why no window can count this entry. */
const char *psc_all_threads_refusal(size_t entry);

#endif
