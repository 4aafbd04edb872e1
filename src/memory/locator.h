/* The access behind each sample of one pass over a recording, from its address or from the code. */
#ifndef PSC_MEMORY_LOCATOR_H
#define PSC_MEMORY_LOCATOR_H

#include "memory/own_memory.h"
#include "memory/ways.h"
#include "symbol/resolver.h"

enum method {
    METHOD_NONE,
    METHOD_PEBS,
    METHOD_IBS,
    METHOD_ADDRESSES,
    METHOD_TIMER,
    METHOD_PAGE_FAULTS,
    METHOD_WATCHPOINT,
    METHOD_MIXED,
};

struct located_event {
    enum method method;
    psc_access_type type; /* of all its samples, or PSC_ACCESS_UNKNOWN */
};

/* What has been worked out for one of the resolver's sites. */
struct located_site {
    struct ways ways;
    const char *function;
    bool is_decoded;
};

struct decoded_function {
    const uint8_t *bytes;
    struct flow *flow;
};

struct locator {
    enum method method; /* of the events that have samples */
    struct located_event *events;
    struct psc_resolver *resolver;
    struct own_memory *memory; /* NULL leaves memory unread */
    PSC_ARRAY(struct located_site) sites;
    PSC_ARRAY(struct decoded_function) functions;
    struct map function_map;
};

/* Fills a zeroed locator, which needs releasing even after a failure. `symbols` may be NULL. */
int psc_locator_init(struct locator *locator, const psc_recording *recording,
                     const psc_symbols_options *symbols);
void psc_locator_release(struct locator *locator);

const char *psc_method_name(enum method method);

/* 0 or a shortage. The resolver must have seen the records before `sample`. */
int psc_locator_find(struct locator *locator, const psc_sample *sample, struct finding *finding);

/* The name of the function around an instruction, which lasts as long as the locator. NULL for a shortage. */
const char *psc_locator_function(struct locator *locator, pid_t process, uint64_t instruction);

#endif
