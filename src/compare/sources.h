/* Each kind of measurement adds its rows to the comparison's current side. */
#ifndef PSC_COMPARE_SOURCES_H
#define PSC_COMPARE_SOURCES_H

#include "compare/comparison.h"

#include <perfscope/region.h>

#include <jansson.h>
#include <string.h>

/*
 * How much two files of the same program are taken to differ, as a relative standard deviation: single runs,
 * the centres of many runs, and single runs of a count that does not depend on the machine's speed.
 */
#define PSC_RUN_DRIFT 0.07
#define PSC_SERIES_DRIFT 0.02
#define PSC_COUNT_DRIFT 0.01

/* Whether an event's count follows from the program alone. */
static inline bool psc_repeats_itself(const char *name)
{
    return (strstr(name, "faults") || strncmp(name, "instructions", strlen("instructions")) == 0) &&
           !strstr(name, "per-") && !strstr(name, "major");
}

/* Of two files: those that were asked for, or else all but the metrics that are neither a cost nor a gain. */
static inline bool psc_is_compared(const psc_comparison *comparison, const char *name)
{
    const char *chosen = comparison->options.events;
    return chosen ? psc_is_listed(chosen, name) : !psc_is_listed("cpus-utilized,gigahertz", name);
}

/* `files` has both sides. `machine` gets a string of this side's, or NULL. */
int psc_compare_add_stat(psc_comparison *comparison, json_t *const *files, const char **machine);

/* As one of many runs, or else as the only one. */
int psc_compare_add_regions(psc_comparison *comparison, const psc_region_report *report, bool is_one_of_many);

/* Both sides. */
int psc_compare_recordings(psc_comparison *comparison);

#endif
