/* A region report: what each process counted, and the summary that is derived from it. */
#ifndef PSC_REGION_REPORT_H
#define PSC_REGION_REPORT_H

#include "count/result.h"

#include <perfscope/region.h>

#define PSC_REPORT_FORMAT "perfscope-regions"
enum { PSC_REPORT_VERSION = 1 };

/* One value of one region in one process. */
struct figure {
    psc_value total;
    double min, max;
    bool is_hidden; /* there only so that a metric can be computed from merged totals */
};

/* One region in one process. */
struct process_region {
    const char *name;
    uint64_t calls, threads;
    PSC_ARRAY(struct figure) figures;
};

struct process {
    const char *host;
    int64_t pid, rank;
    int64_t started; /* microseconds since 1970: with the rest, it tells one process from another */
    PSC_ARRAY(struct process_region) regions;
    PSC_ARRAY(const char *) warnings;
};

/* One value of one region, over all processes. */
struct summary_value {
    psc_region_value outline;
    psc_value total;
    uint64_t known; /* by so many processes */
    bool is_hidden;
};

/* One region, over all processes. */
struct summary {
    psc_region outline;    /* first, so that a pointer to it leads here */
    uint64_t contributors; /* the processes whose figures are in `values` */
    PSC_ARRAY(struct summary_value) values;
};

struct psc_region_report {
    PSC_ARRAY(struct process) processes;
    PSC_ARRAY(struct summary) summaries;
    struct psc_strset strings;  /* of all the above */
    struct psc_strset warnings; /* of the processes, each saying which */
};

/* Derives the summary once the processes are in. After `error`, or its own, it frees the report instead. */
psc_region_report *psc_report_finish(psc_region_report *report, int error);

#endif
