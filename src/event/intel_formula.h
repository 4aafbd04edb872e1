/* The formulas of Intel's perfmon metric files, which name their events and constants by aliases. */
#ifndef PSC_EVENT_INTEL_FORMULA_H
#define PSC_EVENT_INTEL_FORMULA_H

#include <jansson.h>

/* The "Formula" of an entry, or the "MetricExpr" of a top-down metric in perf's tables, in our notation, for
 * free(). NULL without memory. */
char *psc_translate_intel_formula(const json_t *entry);

#endif
