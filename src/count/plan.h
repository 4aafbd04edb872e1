/* Which events share a group. One plan serves every thread and CPU of a counter. */
#ifndef PSC_COUNT_PLAN_H
#define PSC_COUNT_PLAN_H

#include "count/event_list.h"
#include "count/group.h"

struct psc_count_plan {
    const struct psc_event_list *evlist;
    const psc_config *config;
    PSC_ARRAY(struct psc_group) groups; /* those that reading the others would disturb most come first */
    size_t core_types;                  /* more than 1 on a hybrid CPU */
    const struct psc_pmu **only_on; /* for each entry: NULL, or a core type that has it while others do not */
};

/* `event_list` and `config` must outlive the plan. -ENOSPC if what must fit does not. */
int psc_count_plan_make(struct psc_count_plan *plan, const struct psc_event_list *evlist,
                        const psc_config *config);
void psc_count_plan_release(struct psc_count_plan *plan);

/* How many groups need the counters of `pmu`. */
size_t psc_count_plan_groups_on(const struct psc_count_plan *plan, const struct psc_pmu *pmu);

#endif
