/* What the regions of a process count, as the environment asks. It is read once, and a forked child has it.
 */
#ifndef PSC_REGION_SETTINGS_H
#define PSC_REGION_SETTINGS_H

#include "count/plan.h"

struct psc_region_settings {
    struct psc_event_list evlist;
    psc_config config;
    struct psc_count_plan plan; /* for each thread that enters a region */
    bool is_timed;              /* a time or a CPU clock is among the values */
};

/* Whether PERFSCOPE_REGIONS turns regions off; -EINVAL if it makes no sense. */
int psc_region_settings_are_off(void);

/* `settings` must not move afterwards. On a failure there is nothing to release. */
int psc_region_settings_read(struct psc_region_settings *settings);

#endif
