#include "region/all_threads.h"

#include "region/lock.h"
#include "region/state.h"

#include "base/clock.h"
#include "count/usage.h"
#include "target/own_threads.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Nanoseconds. The allowances pay for a region's first calls, before anyone knows how long those take. */
enum { REGION_ALLOWANCE = 300 * 1000, PROCESS_ALLOWANCE = 20 * 1000 * 1000, TYPICAL_READ = 5000 };

_Atomic uint64_t psc_long_call_time = UINT64_MAX;

static psc_config config;
static struct psc_count_plan plan;
static bool leaves_out_hardware;

static struct all_threads {
    struct psc_event_set set;
    bool is_open, is_lost;
    const char *failure; /* of opening it */
    uint64_t *words;     /* room for a reading and a sum, of this set or of a thread's */
    size_t word_capacity;
    struct psc_counts *row;
    uint32_t open_windows;
    int64_t read_time;      /* what a read of the set usually takes */
    int64_t allowance_used; /* by all regions */

    pid_t first_thread;
    uint64_t first_time, process_time; /* CPU time, when that thread entered its first region */
    bool has_others;
} all;

static struct all_threads inherited __attribute__((used)); /* or a leak checker would report it */

/* The plan */

/* NOLINTNEXTLINE(readability-redundant-declaration): only there if the program uses OpenMP */
extern int omp_get_max_threads(void) __attribute__((weak));

static bool expects_threads(void)
{
    struct stat tasks;
    return omp_get_max_threads || (stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > 3);
}

static bool fits_twice(const struct psc_group *group)
{
    struct psc_group doubled = {.pmu = group->pmu};
    int error = 0;
    for (size_t i = 0; !error && i < 2 * group->members.count; i++)
        error = psc_array_push(&doubled.members, group->members.items[i % group->members.count]);
    const bool fits = !error && psc_group_try(&doubled, &psc_regions.settings.config) == GROUP_RUNS;
    psc_array_release(&doubled.members);
    return fits;
}

static bool is_core(const struct psc_group *group)
{
    return group->pmu && group->pmu->kind == PMU_CORE;
}

/*
 * The entering thread has both sets, and so needs each hardware counter twice. Events that would begin to
 * take turns for that are left out of this set, unless the program is known to have threads.
 */
void psc_all_threads_plan(void)
{
    const struct psc_count_plan *own = &psc_regions.settings.plan;
    config = *own->config;
    config.thread_slots = 0;
    config.existing_threads = config.child_threads = true;
    PSC_EACH (group, &own->groups) {
        if (is_core(group) && psc_count_plan_groups_on(own, group->pmu) == 1 && !expects_threads())
            leaves_out_hardware = leaves_out_hardware || !fits_twice(group);
    }
}

/* It borrows the groups of the threads' plan. */
static int make_plan(void)
{
    const struct psc_count_plan *own = &psc_regions.settings.plan;
    struct psc_count_plan made = *own;
    made.config = &config;
    memset(&made.groups, 0, sizeof made.groups);
    if (psc_array_reserve(&made.groups, own->groups.count) < 0)
        return -ENOMEM;
    PSC_EACH (group, &own->groups) {
        if (!(group->pmu && group->pmu->kind == PMU_PACKAGE) && !(is_core(group) && leaves_out_hardware))
            made.groups.items[made.groups.count++] = *group;
    }
    plan = made;
    return 0;
}

const char *psc_all_threads_refusal(size_t entry)
{
    PSC_EACH (group, &psc_regions.settings.plan.groups) {
        PSC_EACH (member, &group->members) {
            if (leaves_out_hardware && is_core(group) && member->entry == entry)
                return "that takes a second hardware counter for each event, and there are too few; list "
                       "fewer events";
        }
    }
    return all.failure;
}

/* Whether there are others at all */

static uint64_t process_cpu_time(void)
{
    struct psc_usage usage = {0};
    psc_usage_of_self(&usage, USAGE_BIT(USAGE_CPU_TIME));
    return usage.fields[USAGE_CPU_TIME] - psc_own_threads_cpu_time();
}

/* The order of the reads errs towards no others. */
void psc_all_threads_start(void)
{
    all.first_thread = gettid();
    all.first_time = psc_now(CLOCK_THREAD_CPUTIME_ID);
    all.process_time = process_cpu_time();
    all.read_time = TYPICAL_READ;
}

void psc_all_threads_look_for_others(void)
{
    enum { NEGLIGIBLE_NANOSECONDS = 50 * 1000 };
    all.has_others |= psc_regions.counted.thread_count > 1;
    if (all.has_others || !all.first_thread)
        return;
    const int64_t everyone = (int64_t)(process_cpu_time() - all.process_time);
    const uint64_t now = psc_now(psc_thread_clock(all.first_thread)); /* 0 once it is gone */
    const int64_t first = (int64_t)(now - all.first_time);
    all.has_others = now && everyone - first > first / 100 + NEGLIGIBLE_NANOSECONDS;
}

bool psc_all_threads_have_others(void)
{
    return all.has_others;
}

void psc_all_threads_close(void)
{
    psc_event_set_close(&all.set);
}

void psc_all_threads_forget(void)
{
    psc_all_threads_close();
    if (all.first_thread)
        memcpy(&inherited, &all, sizeof all);
    memset(&all, 0, sizeof all);
}

/* Setting up */

static size_t entry_count(void)
{
    return psc_regions.settings.evlist.entries.count;
}

static int open_set(void)
{
    if (all.is_open)
        psc_event_set_release(&all.set);
    int error = plan.config ? 0 : make_plan();
    if (!error)
        error = psc_event_set_open(&all.set, &plan, &psc_regions.refusals);
    if (!error)
        psc_event_set_leave_out_clock(&all.set);
    all.is_open = !error;
    all.is_lost = false;
    if (error && error != -ENOMEM)
        all.failure = psc_strset_intern(&psc_regions.refusals, psc_last_error());
    return error;
}

static int allocate_rows(struct psc_region_window *window)
{
    const size_t entries = entry_count();
    struct psc_counts *rows = psc_calloc(3 * entries, sizeof *rows);
    struct psc_range *ranges = psc_calloc(entries, sizeof *ranges);
    double *watched = psc_calloc(entries, sizeof *watched);
    if (!rows || !ranges || !watched) {
        free(rows);
        free(ranges);
        free(watched);
        return -ENOMEM;
    }
    for (size_t i = 0; i < entries; i++)
        ranges[i] = (struct psc_range){NAN, NAN};
    window->ranges = ranges;
    window->workers.watched = watched;
    window->process = rows;
    window->open.entering = rows + entries;
    window->closed.entering = rows + 2 * entries;
    return 0;
}

static size_t words_needed(void)
{
    const size_t own = psc_this_thread->set.word_count;
    return 2 * (all.set.word_count > own ? all.set.word_count : own);
}

static bool is_set_up(const struct psc_region_window *window)
{
    return all.is_open && !all.is_lost && window->process && window->begin.capacity >= all.set.word_count &&
           all.word_capacity >= words_needed();
}

static int set_up(void *argument)
{
    struct psc_region_window *window = argument;
    if (all.failure || (all.is_lost && all.open_windows))
        return -EAGAIN;
    int error = all.is_open && !all.is_lost ? 0 : open_set();
    if (!error && !window->process)
        error = allocate_rows(window);
    if (!error && !all.row && !(all.row = psc_calloc(entry_count(), sizeof *all.row)))
        error = -ENOMEM;
    if (error || (error = psc_array_reserve(&window->begin, all.set.word_count)))
        return error;
    uint64_t *words = all.word_capacity < words_needed() ? psc_calloc(words_needed(), sizeof *words) : NULL;
    if (words) {
        free(all.words);
        all.words = words;
        all.word_capacity = words_needed();
    }
    return is_set_up(window) ? 0 : -ENOMEM;
}

/* The budget */

static bool has_allowance(void)
{
    const uint64_t age = psc_now(CLOCK_MONOTONIC) - psc_regions.counted.monotonic_start;
    return all.allowance_used < PROCESS_ALLOWANCE + (int64_t)(age / 100);
}

static bool has_budget(const struct psc_region_window *window)
{
    return window->budget > 0 || (window->budget > -REGION_ALLOWANCE - 16 * all.read_time && has_allowance());
}

/* Wall time alone belongs to no thread. The first call of a region may be the only one, and very long. */
bool psc_window_is_affordable(const struct psc_shared_region *shared)
{
    return psc_regions.settings.plan.groups.count && (shared->threads == 1 || has_budget(&shared->window));
}

/* Much more than usual means that the thread was off its CPU, which is not our cost. */
static int64_t time_since(uint64_t start, int64_t limit)
{
    const int64_t time = (int64_t)(psc_now(CLOCK_MONOTONIC) - start);
    return time < limit ? time : limit;
}

static int64_t cost_since(uint64_t start)
{
    return time_since(start, 4 * all.read_time + TYPICAL_READ);
}

/* Windows */

static bool read_process(uint64_t *reading, bool is_begin)
{
    const uint64_t start = psc_now(CLOCK_MONOTONIC);
    if (!all.is_lost)
        all.is_lost = (is_begin ? psc_event_set_read_inward(&all.set, reading, 0)
                                : psc_event_set_read_outward(&all.set, reading, 0)) < 0;
    all.read_time += (time_since(start, 4 * all.read_time) - all.read_time) / 4;
    psc_word_set(&psc_long_call_time, 100 * (uint64_t)(2 * all.read_time + TYPICAL_READ));
    return !all.is_lost;
}

/* Adds the interval from `begin` to the reading in `all.words`. */
static void add_interval(const struct psc_event_set *set, const uint64_t *begin, struct psc_counts *row)
{
    uint64_t *sum = memset(all.words + set->word_count, 0, set->word_count * sizeof *sum);
    psc_event_set_add_interval(set, sum, begin, all.words);
    psc_counts_add(set, sum, row, NULL);
}

static void keep_window(struct psc_region_window *window)
{
    const struct psc_event_list *evlist = &psc_regions.settings.evlist;
    add_interval(&all.set, window->begin.items, memset(all.row, 0, entry_count() * sizeof *all.row));
    psc_counts_merge(evlist, window->process, all.row);
    for (size_t i = 0; i < entry_count(); i++) {
        struct psc_range *range = &window->ranges[i];
        *range =
            (struct psc_range){fmin(range->min, all.row[i].estimate), fmax(range->max, all.row[i].estimate)};
        if (window->workers.is_open)
            window->workers.watched[i] += fmax(all.row[i].estimate - window->open.entering[i].estimate, 0);
    }
    psc_counts_merge(evlist, window->closed.entering, window->open.entering);
    window->closed.calls += window->open.calls;
    window->closed.time += window->open.time;
    window->count++;
}

static void close_window(struct psc_region_window *window)
{
    if (!window->is_spoiled)
        keep_window(window);
    window->open.calls = window->open.time = 0;
    memset(window->open.entering, 0, entry_count() * sizeof *window->open.entering);
    all.open_windows--;
}

/* Events that cost something while they are on rest between windows; all do once a region has given up. */
static void rest_set(bool has_given_up)
{
    if (!all.open_windows && !all.is_lost && (all.set.disables_at_stop || has_given_up))
        all.is_lost = psc_event_set_disable(&all.set, has_given_up) < 0;
}

static int begin_workers(void *window)
{
    return psc_workers_begin(&((struct psc_region_window *)window)->workers, &config);
}

static int end_workers(void *window)
{
    return psc_workers_end(&((struct psc_region_window *)window)->workers, &config);
}

/* A row for each of the other threads costs more again, and comes out of the budget that is left over. */
static bool wants_workers(const struct psc_shared_region *shared)
{
    const struct psc_region_window *window = &shared->window;
    return shared->threads == 1 && (window->count ? window->budget > window->workers.cost : has_allowance());
}

static void pay_for_workers(struct psc_region_window *window)
{
    if (window->count > 1)
        window->budget -= window->workers.cost;
    else
        all.allowance_used += window->workers.cost;
}

void psc_window_enter(struct psc_thread_regions *thread, struct psc_thread_region *region)
{
    struct psc_thread_region_cold *cold = region->cold;
    struct psc_region_window *window = &cold->shared->window;
    uint64_t start = psc_now(CLOCK_MONOTONIC);
    psc_regions_lock();
    if (!is_set_up(window) && psc_regions_call_on_own_stack(set_up, window) < 0) {
        region->counts_all_threads = all.is_lost;
        psc_regions_unlock();
        return;
    }
    if (!window->inside && wants_workers(cold->shared)) {
        psc_regions_call_on_own_stack(begin_workers, window);
        start = psc_now(CLOCK_MONOTONIC);
    }
    const bool has_read = psc_event_set_read_inward(&thread->set, cold->window_reading, 0) == 0;
    if (window->inside++ == 0) {
        all.open_windows++;
        window->is_spoiled = !read_process(window->begin.items, true);
    }
    window->is_spoiled |= !has_read;
    cold->is_in_window = true;
    cold->calls_before = psc_word_get(&region->calls);
    cold->time_before = psc_word_get(&region->stats[CLOCK_WORD].sum);
    cold->window_cost = cost_since(start);
    psc_regions_unlock();
    cold->window_began = psc_now(CLOCK_MONOTONIC);
}

/* The process is read first, so that the thread's own interval lies around it. */
static void leave(struct psc_thread_regions *thread, struct psc_thread_region *region)
{
    struct psc_thread_region_cold *cold = region->cold;
    struct psc_region_window *window = &cold->shared->window;
    const bool is_last = --window->inside == 0;
    if (is_last && !read_process(all.words, false))
        window->is_spoiled = true;

    uint64_t *sum = memset(all.words + all.word_capacity / 2, 0, thread->set.word_count * sizeof *sum);
    if (!window->is_spoiled && psc_event_set_read_outward(&thread->set, thread->end, 0) < 0)
        window->is_spoiled = true;
    psc_event_set_add_interval(&thread->set, sum, cold->window_reading, thread->end);
    psc_counts_add(&thread->set, sum, window->open.entering, NULL);
    window->open.calls += psc_word_get(&region->calls) - cold->calls_before;
    window->open.time += psc_word_get(&region->stats[CLOCK_WORD].sum) - cold->time_before;
    cold->is_in_window = false;
    if (is_last)
        close_window(window);
}

void psc_window_leave(struct psc_thread_regions *thread, struct psc_thread_region *region)
{
    struct psc_thread_region_cold *cold = region->cold;
    struct psc_region_window *window = &cold->shared->window;
    const uint64_t start = psc_now(CLOCK_MONOTONIC);
    psc_regions_lock();
    leave(thread, region);
    const int64_t balance =
        (int64_t)(start - cold->window_began) / 100 - cold->window_cost - cost_since(start);
    window->budget += balance;
    all.allowance_used += window->budget < 0 && balance < 0 ? -balance : 0;
    if (!window->inside && window->workers.is_open) {
        window->workers.time += start - cold->window_began;
        psc_regions_call_on_own_stack(end_workers, window);
        pay_for_workers(window);
    }
    window->workers.window_time += start - cold->window_began;
    region->counts_all_threads = has_budget(window) || balance > 0;
    rest_set(!region->counts_all_threads);
    psc_regions_unlock();
}

void psc_window_abandon(struct psc_thread_regions *thread, struct psc_thread_region *region)
{
    struct psc_region_window *window = &region->cold->shared->window;
    window->is_spoiled |= thread->tid != gettid();
    window->workers.is_open &= window->inside > 1;
    leave(thread, region);
    rest_set(false);
}

void psc_window_resume(struct psc_thread_region *region, uint64_t time)
{
    psc_regions_lock();
    region->cold->shared->window.budget += (int64_t)(time / 100);
    region->counts_all_threads = !all.failure;
    psc_regions_unlock();
}
