/*
 * A plan opened on its target. The events stay on; an interval is the difference of two readings.
 *
 * A reading is an array of words: the clock, and then each group as read() delivers a group. An
 * interval begins by reading the groups from last to first, and ends by reading them from first to
 * last. So each group's window lies inside those of the later ones, and the first sees least of us.
 */
#ifndef PSC_COUNT_EVENT_SET_H
#define PSC_COUNT_EVENT_SET_H

#include "count/command.h"
#include "count/live_group.h"
#include "count/result.h"
#include "count/thread.h"
#include "kernel/syscall.h"

/* Keeps a function out of the hot path that calls it. */
#define PSC_RARE __attribute__((cold, noinline))

enum { CLOCK_WORD, FIRST_GROUP_WORD };

struct psc_event_set {
    struct perf_event_mmap_page **first_pages; /* those of the first group */
    uint64_t owner;                            /* the token of the thread that opened it, or NOBODY */
    bool needs_more;                           /* a reading is more than the first group */
    bool reads_clock;                          /* into CLOCK_WORD */
    bool is_disabled;                          /* some group is off */
    bool disables_at_stop;                     /* some group must not stay on between intervals */
    PSC_ARRAY(struct psc_live_group) groups;   /* those of a task are adjacent */
    size_t word_count;
    pid_t process; /* that opened it; 0 once it is closed */
    const struct psc_count_plan *plan;
    PSC_ARRAY(psc_result_scope) parts;
    PSC_ARRAY(pid_t) threads; /* that the target had at open, in ascending order */
    struct psc_refusals refusals;
    struct psc_command command;
};

/* The reasons for refusals are kept in `strings`. On a failure there is nothing to release. */
int psc_event_set_open(struct psc_event_set *set, const struct psc_count_plan *plan,
                       struct psc_strset *strings);

/* For a caller that reads the clock by itself: CLOCK_WORD is then left alone. */
void psc_event_set_leave_out_clock(struct psc_event_set *set);

/* Gives up the events, but can still make sense of readings. It frees nothing: safe in a forked child. */
void psc_event_set_close(struct psc_event_set *set);
void psc_event_set_release(struct psc_event_set *set);

/* Whether the target had this thread at open. */
bool psc_event_set_has_listed(const struct psc_event_set *set, pid_t thread);

/* Turns off every group, or only those that must not stay on. The next psc_event_set_begin() undoes it. */
int psc_event_set_disable(struct psc_event_set *set, bool everything);

/* Take a reading in any thread, to begin or to end an interval. They skip the groups before `innermost`. */
int psc_event_set_read_inward(struct psc_event_set *set, uint64_t *reading, size_t innermost);
int psc_event_set_read_outward(struct psc_event_set *set, uint64_t *reading, size_t innermost);

/* Deals with a read() that gave `length` instead of the group's size. */
int psc_event_set_reread(struct psc_event_set *set, struct psc_live_group *group, uint64_t *words,
                         ssize_t length);

int psc_usage_group_read(struct psc_event_set *set, struct psc_live_group *group, uint64_t *words);

PSC_ALWAYS_INLINE int psc_live_group_ask_kernel(struct psc_event_set *set, struct psc_live_group *group,
                                                uint64_t *words)
{
    if (__builtin_expect(group->usage_scope != USAGE_UNUSED, 0))
        return psc_usage_group_read(set, group, words);
    const ssize_t length = psc_kernel_read(group->fd, words, group->read_size);
    if (__builtin_expect(length != (ssize_t)group->read_size, 0))
        return psc_event_set_reread(set, group, words, length);
    if (group->is_single) { /* its count came where a group has its size */
        words[COUNT_WORDS] = words[VALID_WORD];
        words[VALID_WORD] = 1;
    }
    return 0;
}

PSC_ALWAYS_INLINE bool psc_pages_read_times(struct perf_event_mmap_page *const *pages, uint64_t *words)
{
    words[VALID_WORD] = 1;
    return psc_user_read_times(*pages, &words[ENABLED_WORD], &words[RUNNING_WORD]);
}

/* The loops leave out the register that is read next to the interval, so that a lone event counts no loop. */

PSC_ALWAYS_INLINE bool psc_pages_read_at_begin(struct perf_event_mmap_page *const *pages, uint64_t *words)
{
    if (!psc_pages_read_times(pages, words))
        return false;
    uint64_t *count = words + COUNT_WORDS;
    while (__builtin_expect(pages[1] != NULL, 0)) {
        if (!psc_user_read_count(*pages++, count++, true))
            return false;
    }
    return psc_user_read_count(*pages, count, true);
}

/* The times are left to psc_pages_read_times(). */
PSC_ALWAYS_INLINE bool psc_pages_read_at_end(struct perf_event_mmap_page *const *pages, uint64_t *words)
{
    uint64_t *count = words + COUNT_WORDS;
    if (!psc_user_read_count(*pages, count, false))
        return false;
    while (__builtin_expect(*++pages != NULL, 0)) {
        if (!psc_user_read_count(*pages, ++count, false))
            return false;
    }
    return true;
}

/* The reading that begins an interval, in the owner's thread. The counts come last. */
PSC_ALWAYS_INLINE int psc_event_set_begin(struct psc_event_set *set, uint64_t *reading)
{
    if (set->needs_more | set->is_disabled) {
        const int error = psc_event_set_read_inward(set, reading, 1);
        if (error || set->groups.count == 0)
            return error;
    }
    struct perf_event_mmap_page *const *pages = set->first_pages;
    uint64_t *words = reading + FIRST_GROUP_WORD;
    if (pages && psc_pages_read_at_begin(pages, words))
        return 0;
    return psc_live_group_ask_kernel(set, set->groups.items, words);
}

/* The first step of the reading that ends an interval, in the owner's thread: the bare registers. */
PSC_ALWAYS_INLINE bool psc_event_set_read_registers(const struct psc_event_set *set, uint64_t *reading)
{
    return set->first_pages && psc_pages_read_at_end(set->first_pages, reading + FIRST_GROUP_WORD);
}

/* The rest of that reading. */
PSC_ALWAYS_INLINE int psc_event_set_end(struct psc_event_set *set, uint64_t *reading, bool has_registers)
{
    uint64_t *words = reading + FIRST_GROUP_WORD;
    int error = 0;
    if (has_registers ? !psc_pages_read_times(set->first_pages, words) : set->groups.count > 0)
        error = psc_live_group_ask_kernel(set, set->groups.items, words);
    return error || !set->needs_more ? error : psc_event_set_read_outward(set, reading, 1);
}

/* Adds the interval between two readings to `sum`. */
static inline void psc_event_set_add_interval(const struct psc_event_set *set, uint64_t *sum,
                                              const uint64_t *begin, const uint64_t *end)
{
    sum[CLOCK_WORD] += end[CLOCK_WORD] - begin[CLOCK_WORD];
    const struct psc_live_group *group = set->groups.items;
    for (size_t left = set->groups.count; left > 0; left--, group++) {
        const size_t first = group->first_word;
        if (!begin[first + VALID_WORD] || !end[first + VALID_WORD]) {
            sum[first + SPOILED_WORD]++;
            continue;
        }
        for (size_t i = first + ENABLED_WORD; i < first + group->word_count; i++)
            sum[i] += end[i] - begin[i];
    }
}

#endif
