/* A region report: what each process counted, and the summary that is derived from it. */
#ifndef PSC_REGION_REPORT_H
#define PSC_REGION_REPORT_H

#include "count/result.h"

#include <perfscope/region.h>

#define PSC_REPORT_FORMAT "perfscope-regions"
enum { PSC_REPORT_VERSION = 1 };

/* Whose work a value covers: see psc_region_value. */
enum psc_region_scope { SCOPE_TOTAL, SCOPE_OWN, SCOPE_ALL, SCOPE_COUNT };

/* One value of one region in one process. */
struct psc_process_value {
    psc_value of[SCOPE_COUNT];
    double min, max;
    bool is_hidden; /* there only so that a metric can be computed from merged totals */
};

/* One thread in one region. */
struct psc_process_thread {
    psc_region_thread api; /* what users see; first, so that a pointer to it leads here */
    bool shares_work;      /* so it counts in the imbalance */
    PSC_ARRAY(psc_value) values;
};

/* One region in one process. */
struct psc_process_region {
    const char *name;
    uint64_t calls, threads;
    PSC_ARRAY(struct psc_process_value) values;
    PSC_ARRAY(struct psc_process_thread) by_thread;
};

/* What is not known is PSC_UNKNOWN, or "". Reports of the first release have only the first four members. */
struct psc_process_report {
    const char *host;
    int64_t pid, rank;
    int64_t started; /* microseconds since 1970: with the three above, it tells one process from another */
    int64_t written;
    int64_t parent;
    int64_t ranks;   /* of its MPI job */
    const char *run; /* the same for all processes that were launched together */
    bool is_forked;
    const char *path; /* that it was read from */
    PSC_ARRAY(struct psc_process_region) regions;
    PSC_ARRAY(const char *) warnings;
};

/* One value of one region, over all processes. */
struct psc_summary_value {
    psc_region_value api;
    psc_value of[SCOPE_COUNT];
    uint64_t known;    /* by so many processes */
    size_t period;     /* of a time: that of the last process; see summary.c */
    psc_value earlier; /* the same: the sum of the periods before */
    bool is_hidden;
};

/* One region, over all processes. */
struct psc_region_summary {
    psc_region api;        /* what users see; first, so that a pointer to it leads here */
    uint64_t contributors; /* the processes whose values are in `values` */
    uint64_t ranks;        /* that began it */
    int64_t last_rank;
    PSC_ARRAY(struct psc_summary_value) values;
    PSC_ARRAY(const struct psc_process_thread *) threads;
};

struct psc_region_report {
    PSC_ARRAY(struct psc_process_report) processes; /* by rank, and then by their start */
    PSC_ARRAY(struct psc_region_summary) summaries;
    struct psc_strset strings;  /* of all the above */
    struct psc_strset warnings; /* of the processes, each saying which, and of the whole */
};

/* Once all processes are in. */
void psc_report_sort(psc_region_report *report);

/* Derives the summary of the sorted processes. After `error`, or its own, it frees the report instead. */
psc_region_report *psc_report_finish(psc_region_report *report, int error);

/* A warning of `process`, or for NULL of the whole report. */
int psc_report_warn(psc_region_report *report, struct psc_process_report *process, const char *format, ...)
    PSC_PRINTF(3);

/* As psc_region_thread_value(), without a message. Values are usually in one order: `guess` is tried first.
 */
const psc_value *psc_process_thread_find(const struct psc_process_thread *thread, const char *name,
                                         size_t guess);

/* The same. */
struct psc_summary_value *psc_summary_find(const struct psc_region_summary *summary, const char *name,
                                           size_t guess);

/* Whether the work of all threads is anything else than the entering threads' own. */
bool psc_scopes_differ(const psc_value of[SCOPE_COUNT]);

/* `reason` is not copied. */
void psc_value_make_unknown(psc_value *value, const char *reason);

#endif
