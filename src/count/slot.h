/* An event set with a start and a stop: a whole counter, or one of its slots. */
#ifndef PSC_COUNT_SLOT_H
#define PSC_COUNT_SLOT_H

#include "count/counts.h"
#include "count/other_threads.h"

#include <string.h>

struct psc_slot {
    uint64_t runner; /* while it runs: the event set's owner, so that one comparison clears the fast stop */
    uint64_t *begin, *end;
    struct psc_event_set set;
    uint64_t *sum;  /* of the intervals that have ended, if it accumulates; else zeros */
    uint64_t *lap;  /* the reading that ended the last lap */
    uint64_t *view; /* room to work in */
    bool accumulates, has_sum, has_lap;
    bool has_end_time;                /* `others` has seen the end of the last interval */
    struct psc_other_threads *others; /* NULL, or to be told of the next stop */
    struct psc_counts *earlier; /* NULL, or what other threads have counted here: the total, then each part */
    size_t earlier_parts;
    struct psc_strset refusals;
};

#define PSC_CLOSED_SLOT ((struct psc_slot){.runner = NOBODY, .set.owner = NOBODY})

/* For the calling thread. A slot that is already open moves to it, and keeps what it accumulates. */
int psc_slot_open(struct psc_slot *slot, const struct psc_count_plan *plan);
void psc_slot_release(struct psc_slot *slot);

static inline bool psc_slot_is_running(const struct psc_slot *slot)
{
    return slot->runner != NOBODY;
}

/* These work in any thread of the process that opened the slot. */
int psc_slot_start_anywhere(struct psc_slot *slot);
int psc_slot_stop_anywhere(struct psc_slot *slot);
int psc_slot_reset(struct psc_slot *slot);

/* These add what earlier threads have counted, and the present one. The rows are as for psc_counts_add(). */
void psc_slot_add_earlier(const struct psc_slot *slot, const struct psc_event_list *evlist,
                          struct psc_counts *total, struct psc_counts *parts);
int psc_slot_add_counts(struct psc_slot *slot, struct psc_counts *total, struct psc_counts *parts);

/* The same for the time since the last lap. `elapsed` gets the nanoseconds since the start. */
int psc_slot_add_lap(struct psc_slot *slot, struct psc_counts *total, struct psc_counts *parts,
                     uint64_t *elapsed);

/* The steps of the two functions below that lie outside the counted window. */
int psc_slot_abandon(struct psc_slot *slot, int error);
int psc_slot_finish(struct psc_slot *slot, bool has_registers);

PSC_ALWAYS_INLINE void psc_slot_prepare(struct psc_slot *slot)
{
    slot->has_lap = false;
    slot->runner = slot->set.owner;
}

/* In the owner's thread. */
PSC_ALWAYS_INLINE int psc_slot_start(struct psc_slot *slot)
{
    psc_slot_prepare(slot);
    const int error = psc_event_set_begin(&slot->set, slot->begin);
    return error ? psc_slot_abandon(slot, error) : 0;
}

PSC_ALWAYS_INLINE int psc_slot_stop(struct psc_slot *slot)
{
    return psc_slot_finish(slot, psc_event_set_read_registers(&slot->set, slot->end));
}

#endif
