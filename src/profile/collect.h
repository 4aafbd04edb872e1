/* What each thread gathers from its slices of the recording, and how it becomes one profile. */
#ifndef PSC_PROFILE_COLLECT_H
#define PSC_PROFILE_COLLECT_H

#include "profile/profile.h"

/* The stacks that a thread first met in one slice: a range of the nodes of one event's tree. */
struct psc_new_stacks {
    size_t slice;
    uint32_t thread, event;
    uint32_t begin, end;
};

struct psc_collector {
    const psc_profile *profile;
    struct psc_pass *pass;
    struct psc_event_profile *events; /* as many as the profile has; a tree begins with its first sample */
    uint32_t *known_stacks;           /* of each event, at the end of the last slice */
    struct psc_contexts contexts;
    PSC_ARRAY(struct psc_new_stacks) new_stacks;
};

/* False, and a weight of 0, if the sample lacks the period or latency. */
bool psc_weigh_sample(psc_weighting weighting, const psc_sample *sample, uint64_t *weight);

/* Adds to `summary`, or fails with EOVERFLOW. */
int psc_add_weight(psc_profile_event *summary, uint64_t weight);

/* Fills in the profile as one thread would have. The first collector's pass is the profile's. */
int psc_profile_combine(psc_profile *profile, struct psc_collector *collectors, size_t count);

#endif
