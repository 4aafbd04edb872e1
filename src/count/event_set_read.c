/* The slower ways to read an event set, and turning its groups on and off. */
#include "count/event_set.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/guard.h"

#include <unistd.h>

/* While a child forks or exits, its copy of an inherited group is incomplete and read() says ECHILD. */
enum { CHILD_RETRIES = 2000, CHILD_RETRY_NANOSECONDS = 500 * 1000 };

static int fail_on_events(const char *verb, int error)
{
    if (error == -EBADF)
        return psc_fail(EBADF, "cannot %s the events: " PSC_DESCRIPTOR_LOST "; open them again", verb);
    return psc_fail(-error, "cannot %s the events: %m", verb);
}

static int switch_group(struct psc_live_group *group, bool on)
{
    if (group->is_on == on || group->usage_scope)
        return 0;
    const int error = psc_kernel_ioctl(group->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    if (error)
        return fail_on_events(on ? "enable" : "disable", error);
    group->is_on = on;
    return 0;
}

static int enable(struct psc_event_set *set)
{
    PSC_EACH (group, &set->groups) {
        const int error = switch_group(group, true);
        if (error)
            return error;
    }
    set->is_disabled = false;
    return 0;
}

int psc_event_set_disable(struct psc_event_set *set, bool everything)
{
    if (set->process != getpid())
        return 0; /* a forked child shares the descriptors, and would turn off the parent's events */
    set->is_disabled = true;
    PSC_EACH (group, &set->groups) {
        const bool is_due = everything || group->is_costly || set->plan->config->pause_at_stop;
        const int error = is_due ? switch_group(group, false) : 0;
        if (error)
            return error;
    }
    return 0;
}

int psc_event_set_reread(struct psc_event_set *set, struct psc_live_group *group, uint64_t *words,
                         ssize_t length)
{
    PSC_DEFER_CANCEL();
    const size_t size = group->read_size;
    for (int tries = 0; length == -ECHILD && !group->is_single && tries < CHILD_RETRIES; tries++) {
        nanosleep(&(struct timespec){.tv_nsec = CHILD_RETRY_NANOSECONDS}, NULL);
        length = psc_kernel_read(group->fd, words, size);
    }
    if (length < 0)
        return fail_on_events("read", (int)length);
    if (length != (ssize_t)size) {
        /* A pinned group found no room, or its CPU went offline. Enabling it again gives it another try. */
        words[VALID_WORD] = 0;
        group->is_on = false;
        set->is_disabled = true;
    }
    return 0;
}

static int read_group(struct psc_event_set *set, struct psc_live_group *group, uint64_t *reading,
                      bool is_inward)
{
    uint64_t *words = reading + group->first_word;
    struct perf_event_mmap_page *const *pages = set->owner == psc_thread_token ? group->pages : NULL;
    if (pages && (is_inward ? psc_pages_read_at_begin(pages, words)
                            : psc_pages_read_at_end(pages, words) && psc_pages_read_times(pages, words)))
        return 0;
    return psc_live_group_ask_kernel(set, group, words);
}

static void read_clock(const struct psc_event_set *set, uint64_t *reading)
{
    if (set->reads_clock)
        reading[CLOCK_WORD] = psc_now(CLOCK_MONOTONIC);
}

int psc_event_set_read_inward(struct psc_event_set *set, uint64_t *reading, size_t innermost)
{
    int error = set->is_disabled ? enable(set) : 0;
    read_clock(set, reading);
    for (size_t i = set->groups.count; !error && i > innermost; i--)
        error = read_group(set, &set->groups.items[i - 1], reading, true);
    return error;
}

int psc_event_set_read_outward(struct psc_event_set *set, uint64_t *reading, size_t innermost)
{
    int error = 0;
    for (size_t i = innermost; !error && i < set->groups.count; i++)
        error = read_group(set, &set->groups.items[i], reading, false);
    read_clock(set, reading);
    if (set->command.process)
        psc_command_check(&set->command);
    return error;
}
