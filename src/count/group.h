/* One kernel group: who leads it, and whether the PMU can ever run it. */
#ifndef PSC_COUNT_GROUP_H
#define PSC_COUNT_GROUP_H

#include "target/target.h"

/* The entry of a member that nobody asked for. */
#define NO_ENTRY SIZE_MAX

struct psc_group_member {
    size_t entry;
    const char *name;
    struct psc_event_encoding encoding;
    bool is_refused; /* even on its own, so trials leave it out; opening it gives the reason */
};

struct psc_group {
    PSC_ARRAY(struct psc_group_member) members; /* the leader first */
    const struct psc_pmu *pmu;                  /* whose counters it needs; NULL if it is all software */
    bool is_costly;                             /* slows the target down while it is on */
    bool is_topdown;
    unsigned tries_left; /* how many more events may fail to fit before it counts as full */
};

static inline bool psc_member_is_hardware(const struct psc_group_member *member)
{
    return member->encoding.pmu->kind != PMU_SOFTWARE && member->encoding.pmu->kind != PMU_TRACING;
}

/* Where the package number `index` is read. A PMU that the machine lacks names no CPU: any will refuse it. */
static inline struct psc_target_place psc_package_place(const struct psc_pmu *pmu, size_t index)
{
    return (struct psc_target_place){
        .pid = -1, .process = -1, .cpu = pmu->cpus.count ? pmu->cpus.items[index] : 0};
}

/* Intel's `slots`, and the `topdown-*` events that need it as their leader. */
bool psc_member_is_topdown(const struct psc_group_member *member, const psc_host *host);

/* Appends a member, and gives the lead to the one that must have it. */
int psc_group_add(struct psc_group *group, const struct psc_group_member *member, const psc_host *host);

enum psc_group_verdict {
    GROUP_RUNS,
    GROUP_TOO_LARGE, /* for the config's limit */
    GROUP_STARVES,   /* it opens, but others hold counters that it needs */
    GROUP_REFUSED,
};

/* A verdict, or a negative errno where the trial itself failed. */
int psc_group_try(const struct psc_group *group, const psc_config *config);

#endif
