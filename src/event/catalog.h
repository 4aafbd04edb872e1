/* The inside of a catalog: a host, and the events and metrics that the user has defined. */
#ifndef PSC_EVENT_CATALOG_H
#define PSC_EVENT_CATALOG_H

#include "base/map.h"
#include "event/event.h"

#include <stdatomic.h>

/* The strings are one allocation, which starts at `name`. Those not given are NULL. */
struct psc_definition {
    const char *name, *description, *unit;
    const char *pmu; /* a PMU or a family of boxes; NULL for every core type, or to go by `type` */
    double scale;
    bool is_metric;
    bool is_used_unscaled; /* by other metrics, as in perf's tables */

    bool has_type;
    uint32_t type;
    uint64_t config[3];
    const char *terms; /* applied after `config` */

    const char *formula;
    const char *groups; /* that a metric belongs to, between semicolons */
    const char *inputs; /* of a callback, as a list */
    psc_metric_fn *compute;
    void *context;

    uint32_t older;    /* the previous definition of this name, or PSC_MAP_NONE */
    uint64_t sound_in; /* the latest of the catalog's checks that found this metric sound */
};

struct psc_definitions {
    struct psc_definition *items;
    size_t count, capacity;
};

struct psc_catalog {
    atomic_uint references;
    psc_host *host;
    struct psc_definitions definitions;
    PSC_ARRAY(uint32_t) newest; /* for each distinct name, its latest definition */
    struct psc_map names;       /* of `newest` */
    uint64_t check_count;
};

/* Checks the name and appends a copy. */
int psc_definitions_add(struct psc_definitions *list, const struct psc_definition *definition);
void psc_definitions_release(struct psc_definitions *list);

/* Moves all of `list` into the catalog, or on a failure none of it. */
int psc_catalog_adopt(psc_catalog *catalog, struct psc_definitions *list);

/* Takes back the definitions from index `count` on. */
void psc_catalog_truncate(psc_catalog *catalog, size_t count);

/* The same for any letter case. */
uint32_t psc_hash_name(const char *name);

/* Whether a definition without a type is meant for a PMU. */
bool psc_definition_fits(const struct psc_definition *definition, const struct psc_pmu *pmu);

/* The latest definition of a name, in any letter case and with ':' for '.'; then the ones before it. */
const struct psc_definition *psc_catalog_find(const psc_catalog *catalog, const char *name);
const struct psc_definition *psc_catalog_older(const psc_catalog *catalog,
                                               const struct psc_definition *definition);

#endif
