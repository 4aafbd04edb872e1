/* What the files of this folder share, and what describes metrics to a user. */
#ifndef PSC_METRIC_INTERNAL_H
#define PSC_METRIC_INTERNAL_H

#include "event/names.h"
#include "metric/formula.h"
#include "metric/metric.h"

struct psc_metric {
    char *name, *unit, *note, *unavailable;
    struct psc_formula steps; /* none of them has a name */
    PSC_ARRAY(char *) inputs;
    bool is_count;
};

/* The index of this input, which is added if it is new; or a negative errno. */
int psc_metric_add_input(struct psc_metric *metric, const char *name);

/* What a name means on one host. The strings belong to the catalog or are static. */
struct psc_found_metric {
    struct psc_definition definition;
    const struct psc_definition *defined; /* its place in the catalog; NULL for a built-in one */
    const char *note;
    const char *modifiers; /* not NULL for a preset: "", or such as ":u" for each of its events */
    const char *lacks;     /* NULL, or what a built-in one needs and the host does not have */
};

/* `pmu` is NULL, or the core type to prefer where a table defines the metric for several. */
bool psc_metric_find(const psc_catalog *catalog, const char *name, const char *pmu,
                     struct psc_found_metric *found);
bool psc_metric_find_built_in(const psc_catalog *catalog, const char *name, struct psc_found_metric *found);

/* psc_metric_new(), with a choice of how its events are looked up. */
struct psc_metric *psc_metric_link(const psc_catalog *catalog, const char *name, resolve_fn *resolve);

int psc_each_metric(const psc_catalog *catalog, name_fn *visit, void *context);

/* How many encodings an event has on this host; 0 if it is unknown. */
size_t psc_source_count(const psc_catalog *catalog, const char *name);

/* The value of a step that depends on the host alone, or NaN. */
double psc_constant_of_step(const psc_catalog *catalog, const struct psc_formula_step *step);

/* Moves definitions into the catalog, unless a formula among them is wrong. Then `*culprit` is its index. */
int psc_catalog_adopt_checked(psc_catalog *catalog, struct psc_definitions *list, size_t *culprit);

#endif
