/* What a thread keeps for its named regions. Only that thread writes it; a report may read it at any time. */
#ifndef PSC_REGION_REGION_H
#define PSC_REGION_REGION_H

#include "count/counts.h"

#include <perfscope/region.h>

#include <stdatomic.h>

/* One word of the event set's readings, over the calls that have ended. */
struct word_stats {
    _Atomic uint64_t sum;
    _Atomic uint64_t min, max; /* of a count, in the calls that were counted in full */
};

/* One region in one thread. */
struct thread_region {
    const char *name;
    struct thread_region *outer; /* while it is open: the one that was innermost before */
    _Atomic uint64_t depth;      /* how often it is open */
    _Atomic uint64_t sequence;   /* twice its calls, plus one while `stats` is being changed */
    struct word_stats *stats;    /* for each word; a group's VALID_WORD has its whole calls as `max` */
    size_t number;               /* among the regions of the process */
    uint64_t begin[];            /* the reading */
};

enum { ADDRESS_BITS = 11 };

/* All that one thread has. */
struct thread_state {
    struct psc_event_set set;
    struct thread_region *innermost;
    uint64_t *end;           /* the reading */
    struct psc_strset names; /* numbered as `regions` */
    PSC_ARRAY(struct thread_region *) regions;
    struct thread_state *next;

    /* The region that a name at this address last stood for. It is a guess, since buffers get reused. */
    struct thread_region *by_address[1 << ADDRESS_BITS];
};

extern _Thread_local struct thread_state *psc_this_thread __attribute__((visibility("hidden")));

/* The calling thread's region for `name`. Sets up the process, the thread and the region as needed. */
struct thread_region *psc_thread_region_find(const char *name);

/* Returns `error`, and remembers its message for the report: few callers of begin and end check. */
int psc_region_failed(int error);

#endif
