/* What a trigger asks of one PMU: its rate, its precision, and the options of PEBS and IBS. */
#ifndef PSC_SAMPLE_TRIGGER_H
#define PSC_SAMPLE_TRIGGER_H

#include "event/event.h"

#include <perfscope/recording.h>
#include <perfscope/sampler.h>

#define PSC_MEMORY_TRIGGER "memory"

enum { PSC_MIN_IBS_LATENCY = 128, PSC_MAX_IBS_LATENCY = 2048 };

struct psc_resolved_trigger {
    char *name;
    psc_trigger options;
};

struct psc_trigger_list {
    struct psc_resolved_trigger *items;
    size_t count, capacity;
};

/* Adds each name of a list, or none. */
int psc_triggers_add(struct psc_trigger_list *triggers, const psc_catalog *catalog, const char *names,
                     const psc_trigger *options);
void psc_triggers_release(struct psc_trigger_list *triggers);

/* psc_event_resolve(), which also takes the short names of IBS, since those only sample. */
int psc_trigger_resolve(const psc_catalog *catalog, const char *name, struct psc_event *event);

/* Puts `options` into the encoding, which then has either a period or a frequency. */
int psc_trigger_tune(struct psc_event_encoding *encoding, const char *name, const psc_trigger *options,
                     const psc_host *host);

/* The period nearest to `period` that the mechanism can keep. */
uint64_t psc_possible_period(uint64_t period, psc_mechanism mechanism);

psc_mechanism psc_encoding_mechanism(const struct psc_event_encoding *encoding, const psc_host *host);

/* Whether its samples have a data source only with mem-loads-aux at the head of its group. */
bool psc_encoding_needs_auxiliary(const struct psc_event_encoding *encoding, const psc_host *host);

/* `wanted` samples a second, or as many as the kernel allows. */
uint64_t psc_allowed_frequency(const psc_host *host, uint64_t wanted);

#endif
