/* Which of the values that depend on the hardware a trigger's samples have, and what has the others. */
#ifndef PSC_SAMPLE_DELIVERY_H
#define PSC_SAMPLE_DELIVERY_H

#include "event/event.h"

#include <perfscope/sample.h>

struct psc_delivery {
    uint64_t always, if_precise; /* values */
    const char *obstacle;        /* NULL, or why the event cannot be sampled precisely */
    bool needs_precision;        /* it counts only under PEBS */
};

/* For one encoding, as far as that is known without opening it. */
int psc_delivery_find(const psc_catalog *catalog, const struct psc_event_encoding *encoding,
                      struct psc_delivery *delivery);

/* Those of `asked` that a trigger cannot have with this `sample_type`, if it delivers `delivered`. */
uint64_t psc_missing_values(uint64_t asked, uint64_t delivered, uint64_t sample_type);

/* Warns that `trigger` lacks `values` for the given reason, if there are any. */
int psc_warn_of_values(struct psc_warnings *warnings, const char *trigger, uint64_t values,
                       const char *reason);

/* The same, with what would deliver each on this host as the reason. */
int psc_warn_of_missing_values(struct psc_warnings *warnings, const char *trigger, uint64_t values,
                               const psc_host *host);

/* For a host that has neither. */
const char *psc_why_no_pebs_or_ibs(const psc_host *host);

#endif
