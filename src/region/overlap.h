/*
 * A region's wall time is the time during which any thread was in it: the sum for threads that take turns,
 * and less for those that run side by side. The threads share one word for it, which has how many are inside,
 * and since when; or, while none is, when the last one left.
 */
#ifndef PSC_REGION_OVERLAP_H
#define PSC_REGION_OVERLAP_H

#include "region/region.h"

enum { PSC_INSIDE_BITS = 16, PSC_TICK_BITS = 4 /* 48 bits of 16 ns last for 52 days */ };

static inline uint64_t psc_overlap_inside(uint64_t state)
{
    return state & ((1 << PSC_INSIDE_BITS) - 1);
}

static inline uint64_t psc_overlap_stamp(uint64_t time)
{
    return time >> PSC_TICK_BITS << PSC_INSIDE_BITS;
}

/* From the time in `state` to `time`, or 0 if that is earlier. */
static inline uint64_t psc_overlap_since(uint64_t state, uint64_t time)
{
    const int64_t ticks = (int64_t)(psc_overlap_stamp(time) - (state - psc_overlap_inside(state)));
    return ticks < 0 ? 0 : (uint64_t)ticks >> PSC_INSIDE_BITS << PSC_TICK_BITS;
}

/*
 * Threads that keep colliding in short calls would queue for the shared word. They use it only during every
 * sixteenth millisecond, on which they agree by the clock, and the overlap of the other calls is estimated.
 */
static inline bool psc_overlap_is_too_costly(const struct psc_thread_region *region, uint64_t now)
{
    enum { MANY_COLLISIONS = 1000, SHORT_CALL_NANOSECONDS = 20000 };
    return region->cold->overlap.collisions > MANY_COLLISIONS && (now >> 20) % 16 != 0 &&
           psc_word_get(&region->stats[CLOCK_WORD].sum) <
               psc_word_get(&region->calls) * SHORT_CALL_NANOSECONDS;
}

/* The order of memory does not matter: the word publishes nothing else. */
static inline void psc_overlap_enter(struct psc_thread_region *region, _Atomic uint64_t *shared, uint64_t now)
{
    struct psc_thread_overlap *own = &region->cold->overlap;
    if (psc_word_get(&own->entered))
        return;
    if (psc_overlap_is_too_costly(region, now)) {
        psc_word_set(&own->has_gaps, true);
        return;
    }
    uint64_t state = psc_word_get(shared), next;
    do {
        const bool starts_now = !psc_overlap_inside(state) && psc_overlap_since(state, now);
        next = (starts_now ? psc_overlap_stamp(now) : state) + 1;
    } while (!atomic_compare_exchange_weak_explicit(shared, &state, next, memory_order_relaxed,
                                                    memory_order_relaxed));
    own->collisions += psc_overlap_inside(state) && own->collisions < UINT32_MAX;
    psc_word_set(&own->entered, now);
}

static inline void psc_overlap_leave(struct psc_thread_overlap *own, _Atomic uint64_t *shared, uint64_t now)
{
    const uint64_t entered = psc_word_get(&own->entered);
    if (!entered)
        return;
    uint64_t state = psc_word_get(shared), gained, next;
    do {
        gained = psc_overlap_inside(state) == 1 ? psc_overlap_since(state, now) : 0;
        next = gained ? psc_overlap_stamp(now) : state - 1;
    } while (!atomic_compare_exchange_weak_explicit(shared, &state, next, memory_order_relaxed,
                                                    memory_order_relaxed));
    psc_word_add(&own->gained, gained);
    psc_word_add(&own->time, psc_overlap_since(psc_overlap_stamp(entered), now));
    psc_word_set(&own->entered, 0);
}

#endif
