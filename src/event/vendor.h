/* libpfm4's event tables: which of them are a host's, and what is in them. */
#ifndef PSC_EVENT_VENDOR_H
#define PSC_EVENT_VENDOR_H

#include "event/lookup.h"

struct psc_vendor_table {
    const char *name, *description;
    int id, first_event, event_count, counters;
    bool is_core;
    const struct psc_pmu *pmu; /* NULL for "perf", the table of the kernel's generic events */
};

/* Starts libpfm4. Calls `visit` with each table of the host, until it returns other than 0. */
typedef int vendor_table_fn(void *context, const struct psc_vendor_table *table);
int psc_each_vendor_table(const psc_host *host, vendor_table_fn *visit, void *context);

/* Why a table that libpfm4 has is not among the host's. FOUND if the event is merely unavailable. */
int psc_refuse_vendor_table(struct psc_lookup *lookup, const char *name);

/* A unit mask or a modifier. The strings are libpfm4's, and last. */
struct psc_vendor_attribute {
    const char *name, *description, *same_as;
    uint64_t code;
    bool is_mask, is_default, is_precise, takes_number;
};

/* False past the end. */
bool psc_vendor_attribute(int event, int index, struct psc_vendor_attribute *attribute);

/* The masks come first, and then the modifiers. */
int psc_vendor_attribute_count(int event);

#endif
