/*
 * What a thread keeps for its named regions. Only that thread writes it; a report may read it at any time.
 *
 * region.c has begin and end, and state.c what the threads share. all_threads.c counts the threads that do
 * not enter. For a report, totals.c adds up the threads, values.c turns the sums into values, and summary.c
 * combines processes. save.c decides when a report is written, and output.c where.
 */
#ifndef PSC_REGION_REGION_H
#define PSC_REGION_REGION_H

#include "base/strset.h"
#include "count/counts.h"

#include <perfscope/region.h>

#include <stdatomic.h>

enum { PSC_THREAD_NAME_SIZE = 16 };

/* One word of the event set's readings, over the calls that have ended. */
struct psc_word_stats {
    _Atomic uint64_t sum;
    _Atomic uint64_t min, max; /* of a count, in the calls that were counted in full */
};

/* Where the program called begin or end. */
struct psc_region_call_site {
    uintptr_t stack, code;
};

/* A thread's part in the time during which any thread was in the region. See overlap.h. */
struct psc_thread_overlap {
    _Atomic uint64_t entered;  /* when the thread came in, or 0 while it is not counted as inside */
    _Atomic uint64_t last_end; /* of its calls */
    _Atomic uint64_t time;     /* for which it has been counted as inside */
    _Atomic uint64_t gained;   /* the periods with anyone inside that this thread was the last to leave */
    uint32_t collisions;       /* how often it has found another thread inside */
    atomic_bool has_gaps;      /* some calls were not counted as inside */
};

/* One region in one thread. What every call touches comes first. */
struct psc_thread_region {
    const char *name;
    struct psc_thread_region *outer;  /* while it is open: the one that was innermost before */
    struct psc_region_call_site site; /* of the open call */
    struct psc_word_stats *stats;     /* for each word; a group's VALID_WORD has its whole calls as `max` */
    _Atomic uint64_t sequence;        /* odd while `calls` and `stats` are being changed */
    _Atomic uint64_t calls;
    _Atomic uint32_t open_calls;
    bool counts_all_threads; /* its calls are worth reading the events of the whole process */
    bool is_reentered;       /* the open calls are in `cold->open`, not in `site` and `begin` */
    struct psc_thread_region_cold *cold;
    uint64_t begin[]; /* the reading */
};

struct psc_thread_region_cold {
    struct psc_thread_overlap overlap;
    _Atomic uint64_t inner_calls; /* of other regions, which ended while this one was open */
    struct psc_shared_region *shared;
    struct psc_open_calls *open; /* see reentry.h */

    /* While all threads are counted for a call: see all_threads.h. */
    bool is_in_window;
    uint64_t window_began, calls_before, time_before;
    int64_t window_cost;
    uint64_t window_reading[];
};

enum { PSC_ADDRESS_BITS = 11 };

/* All that one thread has. */
struct psc_thread_regions {
    struct psc_event_set set;
    struct psc_thread_region *innermost;
    uint64_t *end;       /* the reading */
    bool is_timed;       /* a time or a CPU clock is among the values */
    bool is_plain;       /* begin and end have nothing to do but read the events */
    bool is_recorded;    /* from outside: see shared_labels.h */
    bool has_had_events; /* others than these, whose counts are in the totals */
    bool is_ending;      /* it is in its destructors, and ours has run */

    /* Nanoseconds that begin and end have taken inside other regions. The thread's readings leave them out.
     */
    uint64_t own_time, own_cpu_time;
    PSC_ARRAY(uint32_t) clock_words; /* those of a reading that hold CPU time */

    pid_t tid;
    uint64_t token;
    char name[PSC_THREAD_NAME_SIZE];
    PSC_ARRAY(struct psc_thread_region *) regions;
    struct psc_map by_name;   /* over `regions` */
    struct psc_arena *memory; /* of the regions */
    struct psc_thread_regions *next;

    /* The region that a name at this address last stood for. It is a guess, since buffers get reused. */
    struct psc_thread_region *by_address[1 << PSC_ADDRESS_BITS];
};

extern _Thread_local struct psc_thread_regions *psc_this_thread __attribute__((visibility("hidden")));

/* A word has one writer, so it needs no atomic addition. The release pairs with copy_stats() in totals.c. */
#define psc_word_get(word) atomic_load_explicit(word, memory_order_relaxed)
#define psc_word_set(word, value) atomic_store_explicit(word, value, memory_order_release)
#define psc_word_add(word, more) psc_word_set(word, psc_word_get(word) + (more))

static inline void psc_stats_add_count(struct psc_word_stats *stats, uint64_t count, bool is_whole)
{
    psc_word_add(&stats->sum, count);
    if (is_whole && count < psc_word_get(&stats->min))
        psc_word_set(&stats->min, count);
    if (is_whole && count > psc_word_get(&stats->max))
        psc_word_set(&stats->max, count);
}

static inline void psc_stats_add_group(struct psc_word_stats *stats, const uint64_t *begin,
                                       const uint64_t *end, size_t word_count)
{
    if (!begin[VALID_WORD] || !end[VALID_WORD]) {
        psc_word_add(&stats[SPOILED_WORD].sum, 1);
        return;
    }
    const uint64_t enabled = end[ENABLED_WORD] - begin[ENABLED_WORD];
    const uint64_t running = end[RUNNING_WORD] - begin[RUNNING_WORD];
    psc_word_add(&stats[ENABLED_WORD].sum, enabled);
    psc_word_add(&stats[RUNNING_WORD].sum, running);
    psc_word_add(&stats[VALID_WORD].max, enabled == running);
    for (size_t i = COUNT_WORDS; i < word_count; i++)
        psc_stats_add_count(&stats[i], end[i] - begin[i], enabled == running);
}

/*
 * Leaves our own reads out of the times in `thread->end`. The wall clock is read inside the other reads, and
 * a thread cannot have used more CPU time than that.
 */
static inline void psc_stats_trim_times(const struct psc_thread_regions *thread, const uint64_t *begin)
{
    uint64_t *end = thread->end;
    if ((int64_t)(end[CLOCK_WORD] - begin[CLOCK_WORD]) < 0)
        end[CLOCK_WORD] = begin[CLOCK_WORD];
    const int64_t wall = (int64_t)(end[CLOCK_WORD] - begin[CLOCK_WORD]);
    PSC_EACH (word, &thread->clock_words) {
        const int64_t cpu = (int64_t)(end[*word] - begin[*word]);
        end[*word] = begin[*word] + (uint64_t)(cpu < 0 ? 0 : cpu > wall ? wall : cpu);
    }
}

/* Adds the call from `begin` to `thread->end`. The region's sequence must be odd. */
PSC_ALWAYS_INLINE void psc_stats_add_call(const struct psc_thread_regions *thread,
                                          struct psc_thread_region *region, const uint64_t *begin)
{
    const uint64_t *end = thread->end;
    struct psc_word_stats *stats = region->stats;
    psc_word_add(&region->calls, 1);
    if (thread->is_timed) {
        psc_stats_trim_times(thread, begin);
        psc_stats_add_count(&stats[CLOCK_WORD], end[CLOCK_WORD] - begin[CLOCK_WORD], true);
    }
    const struct psc_live_group *group = thread->set.groups.items;
    for (size_t left = thread->set.groups.count; left > 0; left--, group++) {
        const size_t first = group->first_word;
        psc_stats_add_group(stats + first, begin + first, end + first, group->word_count);
    }
}

#endif
