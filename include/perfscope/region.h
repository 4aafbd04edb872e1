/** @file
 * Named regions: two lines around the code, and a report when the program exits.
 *
 * The environment is read at the first begin. `PERFSCOPE_EVENTS` lists the events, times and metrics.
 * `PERFSCOPE_OUTPUT` names the report's file, in which `%h`, `%p` and `%r` stand for the host, the
 * process id and the MPI rank. Without it, the report is a table on standard error.
 * `PERFSCOPE_REGIONS=off` makes begin and end return at once.
 */
#ifndef PERFSCOPE_REGION_H
#define PERFSCOPE_REGION_H

#include <perfscope/output.h>
#include <perfscope/value.h>

PSC_BEGIN_API

/**
 * Begin a call of the region `name` in the calling thread. Any thread may do so at any time, though
 * not in a signal handler. Regions may nest and overlap. A recursive call is part of the call around it;
 * calls of interleaved coroutines each count. The name is copied, and has 1 to 255 bytes.
 * Begin and end leave `errno` alone, and are not cancellation points.
 */
int psc_region_begin(const char *name);

/** End the call. EINVAL if this thread is not in that region. */
int psc_region_end(const char *name);

/**
 * Write the report of the calls that have ended so far, where it would go at exit. It is for a process that
 * will not get there: call it before `_exit` or `exec`, or in the handler of a signal such as SIGTERM. It is
 * async-signal-safe, and sets no message: the reason for a failure goes to standard error.
 */
int psc_region_flush(void);

/** The regions of one or more processes. It never changes, and owns everything that it hands out. */
typedef struct psc_region_report psc_region_report;

/** One region, over all threads and processes. */
typedef struct psc_region {
    const char *name;   /**< With each byte that is not UTF-8 spelled as `\\xNN`. */
    uint64_t calls;     /**< That have ended. */
    uint64_t threads;   /**< That began it. */
    uint64_t processes; /**< That began it. */
} psc_region;

/** One event, time or metric of a region. A number that is not known is NaN. */
typedef struct psc_region_value {
    /**
     * `all_threads` if that is known and one thread alone enters regions, else `own`. Wall time is the time
     * during which any thread was in the region; of MPI ranks, that of the slowest.
     */
    const psc_value *total;
    double min, max;                               /**< Of a single call. */
    double process_min, process_mean, process_max; /**< Of the totals of the processes. */
    double imbalance;                              /**< `process_max / process_mean - 1`. */
    int64_t max_rank;             /**< The MPI rank that has `process_max`, or #PSC_UNKNOWN. */
    const psc_value *own;         /**< What the threads that entered the region counted themselves. */
    const psc_value *all_threads; /**< That, and what all other threads and children did meanwhile. */
    double thread_min, thread_mean,
        thread_max;          /**< Of the threads that share `total`, if there are several. */
    double thread_imbalance; /**< `thread_max / thread_mean - 1`. */
} psc_region_value;

/** One thread's share of a region. */
typedef struct psc_region_thread {
    const char *name; /**< The thread's, or "". */
    int64_t pid;
    int64_t rank;   /**< Or #PSC_UNKNOWN. */
    int64_t tid;    /**< #PSC_UNKNOWN where threads and children that have ended share a row. */
    uint64_t calls; /**< 0 for a thread that worked meanwhile without entering the region. */
} psc_region_thread;

/** The calls that have ended in this process so far. Other threads may go on meanwhile. */
psc_region_report *psc_region_report_new(void);

/** Read `count` JSON reports and combine them. EINVAL if they are of different runs; ENOTSUP in the minimal
 * build. */
psc_region_report *psc_region_report_read(const char *const *paths, size_t count);

/** The regions, in the order of their names. NULL past the end. */
const psc_region *psc_region_report_at(const psc_region_report *report, size_t index);
size_t psc_region_report_count(const psc_region_report *report);

/** NULL with ENOENT if there is no such region. */
const psc_region *psc_region_report_find(const psc_region_report *report, const char *name);

/** NULL past the end. */
const psc_region_value *psc_region_value_at(const psc_region *region, size_t index);
size_t psc_region_value_count(const psc_region *region);

/** NULL with ENOENT if there is no such value. */
const psc_region_value *psc_region_value_find(const psc_region *region, const char *name);

/** The threads, process by process. NULL past the end. */
const psc_region_thread *psc_region_thread_at(const psc_region *region, size_t index);
size_t psc_region_thread_count(const psc_region *region);

/** NULL with ENOENT if there is none. A thread that did not enter has only its CPU time and page faults. */
const psc_value *psc_region_thread_value(const psc_region_thread *thread, const char *name);

/** What may make the report misleading, such as a call that never ended. NULL past the end. */
const char *psc_region_report_warning(const psc_region_report *report, size_t index);
size_t psc_region_report_warning_count(const psc_region_report *report);

/** Write a table (the default), CSV, or the JSON that psc_region_report_read() takes. */
int psc_region_report_write(const psc_region_report *report, FILE *out, const psc_output *options);

void psc_region_report_free(psc_region_report *report);

PSC_END_API

#endif
