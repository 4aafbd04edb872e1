#include "region/reentry.h"

#include "region/arena.h"
#include "region/lock.h"

#include <string.h>

enum {
    MAX_OPEN_CALLS = 256, /* past that the oldest but one is forgotten, and only counted when it ends */
    SAME_STACK = 8192,    /* two calls that are this far apart are taken to be on different stacks */
};

struct open_call {
    struct psc_region_call_site site;
    bool is_recursive;   /* it was begun inside the call before it */
    bool is_interleaved; /* calls that are not inside it have run meanwhile */
    uint64_t calls;      /* of the region, when it began */
    uint64_t words[];    /* its reading; then the region's sums, minima and maxima when it began */
};

enum { READING, SUMS, MINIMA, MAXIMA, ROWS };

/* Oldest first. The first `count` of `calls` are open, and the others spare. */
struct psc_open_calls {
    size_t count, allocated;
    struct open_call *calls[MAX_OPEN_CALLS];
};

static uint64_t *row(struct open_call *call, int which, size_t word_count)
{
    return call->words + (size_t)which * word_count;
}

static void remove_call(struct psc_open_calls *open, size_t index)
{
    struct open_call *call = open->calls[index];
    memmove(open->calls + index, open->calls + index + 1, (--open->count - index) * sizeof(void *));
    open->calls[open->count] = call;
}

struct growth {
    struct psc_thread_regions *thread;
    struct psc_thread_region_cold *cold;
};

static int grow(void *argument)
{
    const struct growth *growth = argument;
    struct psc_thread_regions *thread = growth->thread;
    if (!growth->cold->open)
        growth->cold->open = psc_arena_allocate(&thread->memory, sizeof *growth->cold->open);
    struct psc_open_calls *open = growth->cold->open;
    const size_t size = sizeof(struct open_call) + ROWS * thread->set.word_count * sizeof(uint64_t);
    while (open && open->allocated < open->count + 2 && open->allocated < MAX_OPEN_CALLS) {
        if (!(open->calls[open->allocated] = psc_arena_allocate(&thread->memory, size)))
            return -ENOMEM;
        open->allocated++;
    }
    return open ? 0 : -ENOMEM;
}

static struct open_call *push_call(struct psc_thread_region *region, struct psc_region_call_site site,
                                   size_t word_count)
{
    struct psc_open_calls *open = region->cold->open;
    if (open->count == MAX_OPEN_CALLS)
        remove_call(open, 1);
    struct open_call *call = open->calls[open->count++];
    *call = (struct open_call){.site = site, .calls = psc_word_get(&region->calls)};
    for (size_t i = 0; i < word_count; i++) {
        row(call, SUMS, word_count)[i] = psc_word_get(&region->stats[i].sum);
        row(call, MINIMA, word_count)[i] = psc_word_get(&region->stats[i].min);
        row(call, MAXIMA, word_count)[i] = psc_word_get(&region->stats[i].max);
    }
    return call;
}

/* The same line of the same frame again is a loop, such as an event loop, and not recursion. */
static bool is_inside(struct psc_region_call_site inner, struct psc_region_call_site outer)
{
    return outer.stack - inner.stack < SAME_STACK && (inner.stack != outer.stack || inner.code != outer.code);
}

uint64_t *psc_reentry_begin(struct psc_thread_regions *thread, struct psc_thread_region *region,
                            struct psc_region_call_site site)
{
    const size_t word_count = thread->set.word_count;
    struct psc_open_calls *open = region->cold->open;
    const bool has_room = open && (open->count + 2 <= open->allocated || open->allocated == MAX_OPEN_CALLS);
    if (!has_room && psc_regions_call_locked(grow, &(struct growth){thread, region->cold}) < 0)
        return NULL;
    open = region->cold->open;
    if (!region->is_reentered)
        memcpy(push_call(region, region->site, word_count)->words, region->begin,
               word_count * sizeof(uint64_t));
    region->is_reentered = true;
    psc_word_add(&region->open_calls, 1);

    struct open_call *outer = open->count ? open->calls[open->count - 1] : NULL;
    const bool is_recursive = outer && is_inside(site, outer->site);
    if (outer && !is_recursive)
        outer->is_interleaved = true;
    struct open_call *call = push_call(region, site, word_count);
    call->is_recursive = is_recursive;
    return call->words;
}

static uintptr_t distance(const struct open_call *call, uintptr_t stack)
{
    return call->site.stack > stack ? call->site.stack - stack : stack - call->site.stack;
}

/*
 * The newest call on the same stack, or else the nearest. The nearest of all would not do: an end that is a
 * tail call runs in the frame of the caller.
 */
static size_t find_call(const struct psc_open_calls *open, uintptr_t stack)
{
    size_t nearest = open->count - 1;
    for (size_t i = open->count; i-- > 0;) {
        if (distance(open->calls[i], stack) < SAME_STACK / 2)
            return i;
        if (distance(open->calls[i], stack) < distance(open->calls[nearest], stack))
            nearest = i;
    }
    return nearest;
}

static void rewind_stats(struct psc_thread_region *region, struct open_call *call, size_t word_count)
{
    for (size_t i = 0; i < word_count; i++) {
        psc_word_set(&region->stats[i].sum, row(call, SUMS, word_count)[i]);
        if (call->is_interleaved)
            continue;
        psc_word_set(&region->stats[i].min, row(call, MINIMA, word_count)[i]);
        psc_word_set(&region->stats[i].max, row(call, MAXIMA, word_count)[i]);
    }
    if (!call->is_interleaved)
        psc_word_set(&region->calls, call->calls);
}

/* `older` has ended, so the region was open from its begin to that of `newer`, whatever `newer` once saw. */
static void extend_to_newer_call(const struct psc_thread_regions *thread, struct open_call *older,
                                 struct open_call *newer)
{
    const size_t word_count = thread->set.word_count;
    uint64_t *sums = row(newer, SUMS, word_count);
    const uint64_t *older_sums = row(older, SUMS, word_count);
    memcpy(sums, older_sums, word_count * sizeof *sums);
    psc_event_set_add_interval(&thread->set, sums, older->words, newer->words);

    const int64_t wall = (int64_t)(sums[CLOCK_WORD] - older_sums[CLOCK_WORD]);
    sums[CLOCK_WORD] = older_sums[CLOCK_WORD] + (uint64_t)(wall < 0 ? 0 : wall);
    PSC_EACH (word, &thread->clock_words) {
        const int64_t cpu = (int64_t)(sums[*word] - older_sums[*word]);
        sums[*word] = older_sums[*word] + (uint64_t)(cpu < 0 || wall < 0 ? 0 : cpu > wall ? wall : cpu);
    }
    newer->is_interleaved = true;
    newer->is_recursive = false;
}

static bool close_call(struct psc_thread_regions *thread, struct psc_thread_region *region, size_t index)
{
    struct psc_open_calls *open = region->cold->open;
    struct open_call *call = open->calls[index];
    call->is_interleaved |= index + 1 < open->count;
    for (size_t i = index + 1; i < open->count; i++)
        extend_to_newer_call(thread, call, open->calls[i]);
    if (index > 0 && call->is_interleaved)
        open->calls[index - 1]->is_interleaved = true;
    rewind_stats(region, call, thread->set.word_count);
    psc_stats_add_call(thread, region, call->words);
    remove_call(open, index);
    return call->is_recursive;
}

bool psc_reentry_end(struct psc_thread_regions *thread, struct psc_thread_region *region, uintptr_t stack)
{
    struct psc_open_calls *open = region->cold->open;
    const bool has_forgotten_calls = psc_word_get(&region->open_calls) > open->count;
    bool stays_inside = true;
    psc_word_add(&region->sequence, 1);
    const size_t index = find_call(open, stack);
    if (index == 0 && has_forgotten_calls) /* the oldest call ends last, and covers them */
        psc_word_add(&region->calls, 1);
    else
        stays_inside = close_call(thread, region, index);
    psc_word_add(&region->sequence, 1);
    psc_word_add(&region->open_calls, (uint32_t)-1);
    region->is_reentered = open->count > 0;
    return stays_inside && region->is_reentered;
}
