/* A linked metric as a formula, so that it can be computed where its catalog and its machine are not. */
#ifndef PSC_METRIC_SAVED_H
#define PSC_METRIC_SAVED_H

#include "metric/metric.h"

/*
 * The formula has only events, times and numbers in it. The caller frees `*text`, which is NULL for a metric
 * that is unavailable, is computed by a callback, or is too large for a recording.
 */
int psc_metric_save(const struct psc_metric *metric, char **text);

/* NULL with EINVAL for a text that psc_metric_save() did not write, in this version or in 0.1. */
struct psc_metric *psc_metric_restore(const char *name, const char *text);

/* Reads the list of steps that version 0.1 stored. -EINVAL without a message if it is damaged. */
int psc_metric_read_steps(struct psc_metric *metric, const char *text);

#endif
