/* The two sides of a comparison of recordings. */
#ifndef PSC_COMPARE_RECORDINGS_H
#define PSC_COMPARE_RECORDINGS_H

#include "compare/sources.h"
#include "profile/profile.h"

struct psc_recorded_side {
    psc_recording *recording;
    psc_profile *profile;
    const struct psc_event_profile *event; /* the one that is compared */
};

/* The total, the functions and the fields of both sides, and their tree of calls. */
int psc_compare_add_recorded_rows(psc_comparison *comparison, const struct psc_recorded_side *sides);

#endif
