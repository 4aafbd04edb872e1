/* Rewriting a list of events as perf's users type it. The new lists last as long as the program. */
#ifndef PSC_CLI_SAMPLED_EVENTS_H
#define PSC_CLI_SAMPLED_EVENTS_H

#include <stdbool.h>

/* Puts cpu-clock in the place of cycles, as perf does without a PMU. False if the list has no cycles. */
bool replace_cycles(const char **events);

/* "{a,b,c}:S" becomes the event a, and b and c are added to `counters`. Other lists stay as they are. */
void split_leader_sampling(const char **events, const char **counters);

/* Exits with what to use instead if an event has a term of perf's for its own kind of callchain. */
void refuse_absent_event_term(const char *events);

#endif
