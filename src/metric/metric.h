/* A metric, made ready for one host: which events it needs, and how to compute it from them. */
#ifndef PSC_METRIC_METRIC_H
#define PSC_METRIC_METRIC_H

#include <perfscope/catalog.h>
#include <perfscope/value.h>

struct psc_metric;

bool psc_catalog_has_metric(const psc_catalog *catalog, const char *name);

/* Metrics that it uses are expanded, so its inputs are all events or times. */
struct psc_metric *psc_metric_new(const psc_catalog *catalog, const char *name);
void psc_metric_free(struct psc_metric *metric);

/* Distinct names for psc_event_resolve(). None where the host lacks what the metric needs. */
size_t psc_metric_input_count(const struct psc_metric *metric);
const char *psc_metric_input(const struct psc_metric *metric, size_t index);

/* Whether it is a preset that adds up events, and so stands for an event: it can be divided, and summed over
 * threads. */
bool psc_metric_is_count(const struct psc_metric *metric);

/* NULL, or why this host cannot have the metric. It then has no inputs. */
const char *psc_metric_unavailable(const struct psc_metric *metric);

/*
 * Fills all of `result`, with the worst standing of the inputs. It allocates nothing: the strings
 * belong to `metric` or to an input.
 */
void psc_metric_evaluate(const struct psc_metric *metric, const psc_value *inputs, psc_value *result);

#endif
