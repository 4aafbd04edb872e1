/* Each kind of measurement adds its rows to the comparison's current side. */
#ifndef PSC_COMPARE_SOURCES_H
#define PSC_COMPARE_SOURCES_H

#include "compare/comparison.h"

#include <perfscope/region.h>

#include <jansson.h>

/* How much two runs of the same program are taken to differ, where there is only one of each. */
#define PSC_TIME_RUN_NOISE 0.07
#define PSC_COUNT_RUN_NOISE 0.01

/* `machine` gets a string of `json`'s, or NULL. */
int psc_compare_add_stat(psc_comparison *comparison, json_t *json, const char **machine);

/* As one of many runs, or else as the only one. */
int psc_compare_add_regions(psc_comparison *comparison, const psc_region_report *report, bool is_one_of_many);

/* Both sides. */
int psc_compare_recordings(psc_comparison *comparison);

#endif
