/* The formula that a built-in metric has on some machines. Of a table, the first row that fits counts. */
#ifndef PSC_METRIC_VARIANT_H
#define PSC_METRIC_VARIANT_H

#include "host/host.h"

struct psc_metric_variant {
    const char *name;
    uint32_t cores;    /* every core type has to be one of these; 0 for any */
    const char *event; /* NULL, or an event that has to exist */
    const char *formula, *note;
    const char *models; /* NULL, or the CPU models that it is for, between spaces */
};

#define ROW(name_, cores_, event_, ...) \
    { \
        .name = (name_), .cores = (cores_), .event = (event_), .formula = __VA_ARGS__ \
    }

/* An x86 event; the cycles in which it occurs at least `least` times; how often it starts to occur. */
#define EVENT(code, mask) "'cpu/event=" #code ",umask=" #mask "/'"
#define CYCLES(code, mask, least) "'cpu/event=" #code ",umask=" #mask ",cmask=" #least "/'"
#define STARTS(code, mask) "'cpu/event=" #code ",umask=" #mask ",cmask=1,edge/'"

/* NULL past the end. */
const struct psc_metric_variant *psc_top_down_variant_at(size_t index);

#endif
