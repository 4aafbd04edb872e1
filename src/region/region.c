/* Begin and end. All that allocates or locks is in state.c, and runs only for a new name. */
#include "region/region.h"

#include <string.h>

_Thread_local struct thread_state *psc_this_thread;

/* A word has one writer, so it needs no atomic addition. The release pairs with copy_stats(). */
static inline uint64_t get(const _Atomic uint64_t *word)
{
    return atomic_load_explicit(word, memory_order_relaxed);
}

static inline void set(_Atomic uint64_t *word, uint64_t value)
{
    atomic_store_explicit(word, value, memory_order_release);
}

static inline void add(_Atomic uint64_t *word, uint64_t more)
{
    set(word, get(word) + more);
}

static inline struct thread_region **guess_for(struct thread_state *thread, const char *name)
{
    return &thread->by_address[(uintptr_t)name * 0x9e3779b97f4a7c15 >> (64 - ADDRESS_BITS)];
}

static PSC_RARE int abandon_call(struct thread_state *thread, int error)
{
    set(&thread->innermost->depth, 0);
    thread->innermost = thread->innermost->outer;
    return psc_region_failed(error);
}

int psc_region_begin(const char *name)
{
    struct thread_state *thread = psc_this_thread;
    struct thread_region *region = thread && name ? *guess_for(thread, name) : NULL;
    if (!region || strcmp(region->name, name) != 0) {
        if (!(region = psc_thread_region_find(name)))
            return psc_region_failed(psc_negative_errno());
        thread = psc_this_thread;
        *guess_for(thread, name) = region;
    }
    add(&region->depth, 1);
    if (get(&region->depth) > 1)
        return 0;
    region->outer = thread->innermost;
    thread->innermost = region;
    const int error = psc_event_set_begin(&thread->set, region->begin);
    return error ? abandon_call(thread, error) : 0;
}

static inline void record_count(struct word_stats *stats, uint64_t count, bool is_whole)
{
    add(&stats->sum, count);
    if (is_whole && count < get(&stats->min))
        set(&stats->min, count);
    if (is_whole && count > get(&stats->max))
        set(&stats->max, count);
}

static inline void record_group(struct word_stats *stats, const uint64_t *begin, const uint64_t *end,
                                size_t word_count)
{
    if (!begin[VALID_WORD] || !end[VALID_WORD]) {
        add(&stats[SPOILED_WORD].sum, 1);
        return;
    }
    const uint64_t enabled = end[ENABLED_WORD] - begin[ENABLED_WORD];
    const uint64_t running = end[RUNNING_WORD] - begin[RUNNING_WORD];
    add(&stats[ENABLED_WORD].sum, enabled);
    add(&stats[RUNNING_WORD].sum, running);
    add(&stats[VALID_WORD].max, enabled == running);
    for (size_t i = COUNT_WORDS; i < word_count; i++)
        record_count(&stats[i], end[i] - begin[i], enabled == running);
}

static inline void record_call(const struct thread_state *thread, struct thread_region *region)
{
    const uint64_t *begin = region->begin, *end = thread->end;
    struct word_stats *stats = region->stats;
    add(&region->sequence, 1);
    if (thread->set.needs_more)
        record_count(&stats[CLOCK_WORD], end[CLOCK_WORD] - begin[CLOCK_WORD], true);
    const struct psc_live_group *group = thread->set.groups.items;
    for (size_t left = thread->set.groups.count; left > 0; left--, group++) {
        const size_t first = group->first_word;
        record_group(stats + first, begin + first, end + first, group->word_count);
    }
    add(&region->sequence, 1);
}

static PSC_RARE int refuse_end(const char *name)
{
    if (!name)
        return psc_region_failed(psc_fail(EINVAL, "cannot end a region: the name is NULL"));
    return psc_region_failed(psc_fail(
        EINVAL,
        "cannot end the region '%.255s': this thread is not in it; begin and end it in the same thread",
        name));
}

/* The counters are read first, so that the region does not count the search for its name. */
static __attribute__((noinline)) int finish_call(const char *name, struct thread_state *thread,
                                                 bool has_registers)
{
    const int error = psc_event_set_end(&thread->set, thread->end, has_registers);
    struct thread_region **link = &thread->innermost;
    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->outer;
    struct thread_region *region = *link;
    if (!region)
        return refuse_end(name);
    add(&region->depth, (uint64_t)-1);
    if (get(&region->depth) > 0)
        return 0;

    *link = region->outer;
    if (error)
        return psc_region_failed(error);
    record_call(thread, region);
    return thread->set.disables_at_stop && !thread->innermost ? psc_event_set_disable(&thread->set, false)
                                                              : 0;
}

int psc_region_end(const char *name)
{
    struct thread_state *thread = psc_this_thread;
    if (!thread || !name)
        return refuse_end(name);
    return finish_call(name, thread, psc_event_set_read_registers(&thread->set, thread->end));
}
