/*
 * Counting from the kernel's accounts (usage.h), where an event is refused or would miss the kernel. A usage
 * group is a live group without descriptors, whose words in a reading look like any other group's.
 */
#ifndef PSC_COUNT_USAGE_GROUP_H
#define PSC_COUNT_USAGE_GROUP_H

#include "count/event_set.h"

/* The account that can stand in for an entry on the config's target, or USAGE_NONE. */
enum psc_usage_field psc_usage_field_for(const struct psc_count_plan *plan, size_t entry);

/* Whether the accounts would be read for the target in any case, so that they give more for nothing. */
bool psc_usage_is_at_hand(const struct psc_count_plan *plan);

/*
 * The group of all entries that have a stand-in, for the thread at `place`, or with `child_threads` for its
 * process. It may have no events, and then needs no release. That of a command also has spares for all
 * entries that the accounts know, and before them the user time, by which to notice dropped events.
 */
int psc_usage_group_open(struct psc_live_group *group, const struct psc_event_set *set,
                         struct psc_target_place place);

#endif
