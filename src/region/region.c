/* Begin and end. All that allocates or locks is elsewhere, and runs only for a new name or a long call. */
#include "region/all_threads.h"
#include "region/overlap.h"
#include "region/reentry.h"
#include "region/save.h"
#include "region/shared_labels.h"
#include "region/state.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/guard.h"

#include <string.h>

_Thread_local struct psc_thread_regions *psc_this_thread;

#define CALL_SITE() \
    ((struct psc_region_call_site){(uintptr_t)__builtin_frame_address(0), \
                                   (uintptr_t)__builtin_return_address(0)})

/* Without a clock of its own, a region asks this often whether the report is due to be saved. */
enum { CALLS_BETWEEN_CHECKS = 1024 };

static inline struct psc_thread_region **guess_for(struct psc_thread_regions *thread, const char *name)
{
    return &thread->by_address[(uintptr_t)name * 0x9e3779b97f4a7c15 >> (64 - PSC_ADDRESS_BITS)];
}

/*
 * Tells the recorder which regions are open, but for the call of `ending`, unless that is NULL. It happens
 * inside the reads of the events, so that samples of those do not get the region's name.
 */
static __attribute__((noinline)) void share_open_regions(const struct psc_thread_regions *thread,
                                                         const char *ending)
{
    enum { MOST = 32 };
    const char *names[MOST];
    unsigned count = 0;
    uint64_t key = 0;
    for (const struct psc_thread_region *open = thread->innermost; open && count < MOST; open = open->outer) {
        if (ending && psc_word_get(&open->open_calls) == 1 && strcmp(open->name, ending) == 0)
            continue;
        names[count++] = open->name;
        key = (key + (uintptr_t)open->cold->shared) * 0x9e3779b97f4a7c15;
        key ^= key >> 32;
    }
    if (!psc_shared_labels_recall_regions(key))
        psc_shared_labels_set_regions(key, names, count);
}

/* Times */

/* Books the time from `from` to `to` as ours, so that the regions around this one leave it out. */
static inline void book_own_time(struct psc_thread_regions *thread, uint64_t from, uint64_t to)
{
    enum { MAX_CPU_NANOSECONDS = 10000 }; /* any more, and the thread was probably off its CPU */
    const uint64_t time = to - from + psc_regions.clock_cost;
    thread->own_time += time;
    thread->own_cpu_time += time < MAX_CPU_NANOSECONDS ? time : MAX_CPU_NANOSECONDS;
}

static inline void put_times(const struct psc_thread_regions *thread, uint64_t *reading, uint64_t now)
{
    reading[CLOCK_WORD] = now - thread->own_time;
    PSC_EACH (word, &thread->clock_words)
        reading[*word] -= thread->own_cpu_time;
}

/* Registers are read inside the clock, which would add to their counts, and system calls outside it. */
static inline int read_with_clock(struct psc_thread_regions *thread, struct psc_thread_region *region,
                                  uint64_t *reading, uint64_t called)
{
    struct psc_event_set *set = &thread->set;
    int error =
        set->first_pages ? psc_event_set_read_inward(set, reading, 1) : psc_event_set_begin(set, reading);
    if (error)
        return error;
    if (thread->is_recorded)
        share_open_regions(thread, NULL);
    const uint64_t now = psc_now(CLOCK_MONOTONIC);
    if (called)
        book_own_time(thread, called, now);
    put_times(thread, reading, now);
    psc_overlap_enter(region, &region->cold->shared->overlap, now);
    if (set->first_pages && !psc_pages_read_at_begin(set->first_pages, reading + FIRST_GROUP_WORD))
        error = psc_live_group_ask_kernel(set, set->groups.items, reading + FIRST_GROUP_WORD);
    return error;
}

/* Begin */

static inline void open_first_call(struct psc_thread_regions *thread, struct psc_thread_region *region,
                                   struct psc_region_call_site site)
{
    psc_word_set(&region->open_calls, 1);
    region->site = site;
    region->outer = thread->innermost;
    thread->innermost = region;
}

/* The thread's events cannot be read any more. It gets new ones at its next begin. */
static PSC_RARE int lose_events(int error)
{
    if (error == -EBADF)
        psc_set_error(EBADF, "cannot read the events of regions: " PSC_DESCRIPTOR_LOST
                             "; the thread's open calls are lost, and its next begin opens new events");
    psc_region_failed(error);
    if (psc_this_thread->is_recorded)
        psc_shared_labels_recall_regions(0);
    psc_regions_retire_thread();
    return error;
}

static PSC_RARE struct psc_thread_region *find_region(const char *name, int *error)
{
    PSC_KEEP_ERRNO();
    struct psc_thread_region *region = NULL;
    *error = psc_thread_region_find(name, &region);
    if (region)
        *guess_for(psc_this_thread, name) = region;
    return region;
}

/* `region` is NULL if the name has yet to be looked up. */
static __attribute__((noinline)) int begin_in_full(struct psc_thread_regions *thread,
                                                   struct psc_thread_region *region, const char *name,
                                                   struct psc_region_call_site site)
{
    const uint64_t called = thread && thread->is_timed && thread->innermost ? psc_now(CLOCK_MONOTONIC) : 0;
    int error = 0;
    if (!region && !(region = find_region(name, &error)))
        return error ? psc_region_failed(error) : 0;
    thread = psc_this_thread;

    PSC_KEEP_ERRNO();
    uint64_t *reading = region->begin;
    if (psc_word_get(&region->open_calls) == 0)
        open_first_call(thread, region, site);
    else if (!(reading = psc_reentry_begin(thread, region, site)))
        return psc_region_failed(-ENOMEM);
    if (region->counts_all_threads && !region->cold->is_in_window)
        psc_window_enter(thread, region);
    if (thread->is_recorded)
        psc_shared_labels_prepare();
    if (thread->is_timed)
        error = read_with_clock(thread, region, reading, called);
    else if (!(error = psc_event_set_begin(&thread->set, reading)) && thread->is_recorded)
        share_open_regions(thread, NULL);
    return error ? lose_events(error) : 0;
}

int psc_region_begin(const char *name)
{
    struct psc_thread_regions *thread = psc_this_thread;
    if (!thread && psc_word_get(&psc_regions_are_off))
        return 0;
    struct psc_thread_region *region = thread && name ? *guess_for(thread, name) : NULL;
    if (!region || strcmp(region->name, name) != 0)
        return begin_in_full(thread, NULL, name, CALL_SITE());
    if (!thread->is_plain || region->counts_all_threads || psc_word_get(&region->open_calls))
        return begin_in_full(thread, region, name, CALL_SITE());
    open_first_call(thread, region, CALL_SITE());
    PSC_KEEP_ERRNO();
    const int error = psc_event_set_begin(&thread->set, region->begin);
    return error ? lose_events(error) : 0;
}

/* End */

static PSC_RARE int refuse_end(const char *name)
{
    PSC_KEEP_ERRNO();
    if (psc_regions_check_off_switch())
        return 0;
    if (!name)
        return psc_region_failed(psc_fail(EINVAL, "cannot end a region: the name is NULL"));
    return psc_region_failed(psc_fail(
        EINVAL,
        "cannot end the region '%.255s': this thread is not in it; begin and end it in the same thread",
        name));
}

/* Regions whose end was missed stay in the list for good, so only the nearest are told. */
static inline void count_as_inner_call(const struct psc_thread_regions *thread)
{
    enum { NEAREST = 8 };
    struct psc_thread_region *open = thread->innermost;
    for (int i = 0; open && i < NEAREST; i++, open = open->outer)
        psc_word_add(&open->cold->inner_calls, 1);
}

static inline void close_only_call(struct psc_thread_regions *thread, struct psc_thread_region *region)
{
    psc_word_add(&region->sequence, 1);
    psc_stats_add_call(thread, region, region->begin);
    psc_word_add(&region->sequence, 1);
    psc_word_set(&region->open_calls, 0);
}

/* `link` points to the region. `now` is 0 unless the thread is timed. */
static __attribute__((noinline)) int
end_in_full(struct psc_thread_regions *thread, struct psc_thread_region **link, uintptr_t stack, uint64_t now)
{
    struct psc_thread_region *region = *link;
    struct psc_thread_region_cold *cold = region->cold;
    const uint64_t time_before = psc_word_get(&region->stats[CLOCK_WORD].sum);
    if (now) {
        book_own_time(thread, now, now); /* of the two reads of the clock, one lies between their results */
        put_times(thread, thread->end, now);
        psc_word_set(&cold->overlap.last_end, now);
    }
    bool stays_inside = false;
    if (region->is_reentered)
        stays_inside = psc_reentry_end(thread, region, stack);
    else
        close_only_call(thread, region);
    if (psc_word_get(&region->open_calls) == 0)
        *link = region->outer;
    count_as_inner_call(thread);

    if (!stays_inside) {
        psc_overlap_leave(&cold->overlap, &cold->shared->overlap, now);
        const uint64_t time = psc_word_get(&region->stats[CLOCK_WORD].sum) - time_before;
        if (cold->is_in_window)
            psc_window_leave(thread, region);
        else if (time >= psc_word_get(&psc_long_call_time) && now)
            psc_window_resume(region, time);
    }
    const uint64_t due = psc_word_get(&psc_save_due);
    if (due != PSC_NEVER && (now ? now : psc_now(CLOCK_MONOTONIC)) >= due)
        psc_regions_save_periodically(due);

    if (thread->innermost && now)
        book_own_time(thread, now + psc_regions.clock_cost, psc_now(CLOCK_MONOTONIC));
    if (thread->innermost)
        return 0;
    if (thread->is_ending) {
        psc_regions_retire_thread();
        return 0;
    }
    const int error = thread->set.disables_at_stop ? psc_event_set_disable(&thread->set, false) : 0;
    return error ? lose_events(error) : 0;
}

/* The events are read first, so that the region does not count the search for its name. */
static __attribute__((noinline)) int finish_call(const char *name, struct psc_thread_regions *thread,
                                                 bool has_registers, uintptr_t stack)
{
    const uint64_t now = thread->is_timed ? psc_now(CLOCK_MONOTONIC) : 0;
    if (thread->is_recorded)
        share_open_regions(thread, name);
    PSC_KEEP_ERRNO();
    const int error = psc_event_set_end(&thread->set, thread->end, has_registers);
    if (error)
        return lose_events(error);
    struct psc_thread_region **link = &thread->innermost;
    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->outer;
    struct psc_thread_region *region = *link;
    if (!region)
        return refuse_end(name);
    if (!thread->is_plain || region->counts_all_threads || region->is_reentered ||
        (psc_word_get(&region->calls) + 1) % CALLS_BETWEEN_CHECKS == 0)
        return end_in_full(thread, link, stack, now);
    close_only_call(thread, region);
    *link = region->outer;
    count_as_inner_call(thread);
    return 0;
}

int psc_region_end(const char *name)
{
    struct psc_thread_regions *thread = psc_this_thread;
    if (!thread || !name)
        return psc_word_get(&psc_regions_are_off) ? 0 : refuse_end(name);
    const bool has_registers = psc_event_set_read_registers(&thread->set, thread->end);
    return finish_call(name, thread, has_registers, CALL_SITE().stack);
}
