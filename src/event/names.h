/* Going through the names that a catalog knows, for lists and for near matches. */
#ifndef PSC_EVENT_NAMES_H
#define PSC_EVENT_NAMES_H

#include "event/catalog.h"

/* Valid during the visit. Any string but `name` may be NULL. */
struct psc_known_name {
    const char *name, *pmu, *description;
    const char *same_as; /* the name that this one is another spelling of */
    bool is_native;      /* a vendor's name that is built in */
    bool is_defined;     /* by the user */
    bool is_vendor;      /* it is from libpfm4, and the fields below are set */
    bool is_precise;
    uint64_t code;
    int vendor_event, vendor_mask; /* indexes; the second is -1 for the event by itself */
};

/* The walk ends, and returns it, when a visit returns other than 0. */
typedef int name_fn(void *context, const struct psc_known_name *known);

int psc_each_defined(const psc_catalog *catalog, name_fn *visit, void *context);
int psc_each_generic(const psc_catalog *catalog, name_fn *visit, void *context);
int psc_each_preset(const psc_catalog *catalog, name_fn *visit, void *context);
int psc_each_alias(const psc_catalog *catalog, name_fn *visit, void *context);
int psc_each_architectural(const psc_catalog *catalog, name_fn *visit, void *context);
int psc_each_vendor(const psc_catalog *catalog, name_fn *visit, void *context);
int psc_each_tracepoint(const psc_catalog *catalog, name_fn *visit, void *context);

struct psc_built_in_metric {
    const char *name, *unit, *description;
    const char *formula; /* NULL where it depends on the machine */
    const char *needs;   /* what is missing on a machine for which there is no formula */
};

/* NULL past the end. */
const struct psc_built_in_metric *psc_built_in_metric_at(size_t index);

/* The usual name of a generic event, or NULL. `buffer` is for those that are put together. */
enum { GENERIC_NAME_SIZE = 48 };
const char *psc_generic_name(uint32_t type, uint64_t config, char buffer[GENERIC_NAME_SIZE]);

#endif
