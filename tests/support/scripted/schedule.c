/* Which groups are on the counters, and the passing of time. */
#include "kernel.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* What is to be on one PMU of one CPU at once. */
struct load {
    struct scripted_hardware events[64];
    size_t count;
};

bool scripted_is_hardware(const struct scripted_event *event)
{
    return event->pmu->driver != SCRIPTED_SOFTWARE && event->pmu->driver != SCRIPTED_BREAKPOINT;
}

const struct scripted_pmu *scripted_pmu_of_group(const struct scripted_event *leader)
{
    EACH_EVENT (event) {
        if (event->leader == leader && scripted_is_hardware(event))
            return event->pmu;
    }
    return NULL;
}

/* Counters */

static void add_group(struct load *load, const struct scripted_event *leader, const struct scripted_pmu *pmu)
{
    EACH_EVENT (event) {
        if (event->leader == leader && event->pmu == pmu && load->count < COUNT_OF(load->events) - 1)
            load->events[load->count++] = event->hardware;
    }
}

/* Events with the same value share a register. There are two for offcore responses, and one of each other
 * kind. */
static bool extra_registers_suffice(const struct load *load)
{
    int used[FRONTEND_REGISTER + 1] = {0};
    for (const struct scripted_hardware *event = load->events; event < load->events + load->count; event++) {
        const struct scripted_hardware *first = load->events;
        while (first->extra_register != event->extra_register || first->extra != event->extra)
            first++;
        used[event->extra_register] += first == event;
    }
    return used[OFFCORE_REGISTER] <= 2 && used[LATENCY_REGISTER] <= 1 && used[FRONTEND_REGISTER] <= 1;
}

/* perf_assign_events(): the most constrained event chooses first, and takes a fixed counter if it can. */
static bool fits(const struct load *load)
{
    uint64_t used = 0;
    for (int weight = 1; weight <= 64; weight++) {
        for (const struct scripted_hardware *event = load->events; event < load->events + load->count;
             event++) {
            if (__builtin_popcountll(event->counters) != weight)
                continue;
            uint64_t vacant = event->counters & ~used & ~(event->is_pair ? used >> 1 : 0);
            if (!vacant)
                return false;
            vacant = vacant & ~GENERAL ? vacant & ~GENERAL : vacant;
            used |= (vacant & -vacant) * (event->is_pair ? 3 : 1);
        }
    }
    return extra_registers_suffice(load);
}

/* validate_group() tries an empty PMU, so a group that the watchdog keeps off still opens. */
bool scripted_group_fits(const struct scripted_event *joining)
{
    struct load load = {.count = 0};
    add_group(&load, joining->leader, joining->pmu);
    load.events[load.count++] = joining->hardware;
    return fits(&load);
}

/* Groups */

struct group {
    struct scripted_event *leader;
    const struct scripted_pmu *pmu;
    bool was_passed_over;
};

static int cpu_of(const struct scripted_event *event)
{
    return event->pid == -1 ? event->cpu : scripted.task_cpu;
}

static bool can_run(const struct scripted_event *leader, const struct scripted_pmu *pmu)
{
    return leader->is_enabled && !leader->is_in_error &&
           (leader->cpu == -1 || leader->cpu == cpu_of(leader)) &&
           (!pmu || !pmu->core || pmu->cpus[cpu_of(leader)]);
}

/* Pinned before flexible, and a CPU's before a task's. */
static int compare_groups(const void *first, const void *second)
{
    const struct scripted_event *a = ((const struct group *)first)->leader,
                                *b = ((const struct group *)second)->leader;
    const int a_rank = 2 * !a->attr.pinned + (a->pid != -1), b_rank = 2 * !b->attr.pinned + (b->pid != -1);
    return a_rank != b_rank ? a_rank - b_rank : a->turn < b->turn ? -1 : 1;
}

static bool share_counters(const struct group *a, const struct group *b)
{
    return a->pmu == b->pmu && cpu_of(a->leader) == cpu_of(b->leader) &&
           (a->leader->pid == b->leader->pid || a->leader->pid == -1 || b->leader->pid == -1);
}

static bool share_a_list(const struct group *a, const struct group *b)
{
    return share_counters(a, b) && a->leader->pid == b->leader->pid &&
           a->leader->attr.pinned == b->leader->attr.pinned;
}

/* merge_sched_in(): once a group has failed, no later one of its list is tried. */
static bool finds_room(const struct group *groups, const struct group *group)
{
    struct load load = {.count = 0};
    if (scripted.machine.has_watchdog && group->pmu->core)
        load.events[load.count++] = scripted_watchdog(group->pmu);
    for (const struct group *earlier = groups; earlier < group; earlier++) {
        if (earlier->was_passed_over && share_a_list(earlier, group))
            return false;
        if (!earlier->was_passed_over && share_counters(earlier, group))
            add_group(&load, earlier->leader, group->pmu);
    }
    add_group(&load, group->leader, group->pmu);
    return fits(&load);
}

/* perf_rotate_context(): where a group had to wait, the first of its list goes to the end. */
static void rotate(const struct group *groups, size_t count)
{
    const uint64_t last_turn = scripted.last_turn;
    for (const struct group *group = groups; group < groups + count; group++) {
        const struct group *first = groups;
        while (!share_a_list(first, group))
            first++;
        if (group->was_passed_over && !group->leader->attr.pinned && first->leader->turn <= last_turn)
            first->leader->turn = ++scripted.last_turn;
    }
}

static void set_on_pmu(struct scripted_event *leader, bool is_on)
{
    EACH_EVENT (event) {
        if (event->leader != leader || event->is_on_pmu == (is_on && event->is_enabled))
            continue;
        event->is_on_pmu = !event->is_on_pmu;
        scripted_update_page(event);
    }
}

static void schedule(bool rotates_afterwards)
{
    static struct group groups[MAX_EVENTS];
    size_t count = 0;
    EACH_EVENT (event) {
        if (event->leader != event)
            continue;
        const struct scripted_pmu *pmu = scripted_pmu_of_group(event);
        if (pmu && can_run(event, pmu))
            groups[count++] = (struct group){.leader = event, .pmu = pmu};
        else
            set_on_pmu(event, can_run(event, pmu));
    }
    qsort(groups, count, sizeof *groups, compare_groups);
    for (struct group *group = groups; group < groups + count; group++) {
        group->was_passed_over = !finds_room(groups, group);
        group->leader->is_in_error = group->leader->attr.pinned && group->was_passed_over;
        set_on_pmu(group->leader, !group->was_passed_over);
    }
    if (rotates_afterwards)
        rotate(groups, count);
}

/* Time */

void scripted_pass_time(uint64_t nanoseconds)
{
    const bool is_tick = nanoseconds == MILLISECOND;
    schedule(is_tick);
    scripted.now += nanoseconds;
    EACH_EVENT (event) {
        if (event->is_enabled && event->leader->is_enabled && !event->leader->is_in_error)
            event->time_enabled += nanoseconds;
        if (!event->is_on_pmu)
            continue;
        event->time_running += nanoseconds;
        if (!event->hardware.is_dead)
            event->count +=
                nanoseconds * (scripted.machine.rate ? scripted.machine.rate(event, cpu_of(event)) : 1);
    }
    EACH_EVENT (event) {
        if (is_tick && scripted.machine.sampled_address && event->is_on_pmu && event->attr.sample_period &&
            !event->hardware.is_dead)
            scripted_take_sample(event, cpu_of(event));
    }
}

static void run(int cpu, unsigned milliseconds)
{
    scripted.task_cpu = cpu;
    scripted_pass_time(0);
    for (unsigned i = 0; i < milliseconds; i++)
        scripted_pass_time(MILLISECOND);
    EACH_EVENT (event)
        event->time_running += event->is_on_pmu && milliseconds ? scripted.machine.running_excess : 0;
}

static void run_on_each_core_type(unsigned milliseconds)
{
    for (const struct scripted_pmu *pmu = scripted.pmus; pmu < scripted.pmus + scripted.pmu_count; pmu++) {
        const bool *first = pmu->core ? memchr(pmu->cpus, true, sizeof pmu->cpus) : NULL;
        if (first)
            run((int)(first - pmu->cpus), milliseconds);
    }
}

static void enable_on_exec(pid_t pid)
{
    EACH_EVENT (event) {
        if (event->pid != pid || !event->attr.enable_on_exec)
            continue;
        event->attr.enable_on_exec = false;
        event->is_enabled = true;
    }
    scripted_pass_time(0);
}

/* A process that has ended has no program at all. */
static bool runs_another_program(pid_t pid)
{
    char link[64], own[PATH_MAX] = "", other[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    return readlink("/proc/self/exe", own, sizeof own - 1) > 0 &&
           (readlink(link, other, sizeof other - 1) < 0 || strcmp(own, other) != 0);
}

static void follow_cpu_time(void)
{
    enum { LONGEST_RUN = 12 };
    static _Thread_local uint64_t last;
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    const uint64_t now = (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec,
                   milliseconds = (now - last) / MILLISECOND;
    if (milliseconds)
        run_on_each_core_type(milliseconds < LONGEST_RUN ? (unsigned)milliseconds : LONGEST_RUN);
    last = now;
}

void scripted_catch_up(void)
{
    if (scripted.machine.follows_cpu_time)
        follow_cpu_time();
    EACH_EVENT (event) {
        if (scripted.machine.child_milliseconds && event->attr.enable_on_exec &&
            runs_another_program(event->pid)) {
            enable_on_exec(event->pid);
            run_on_each_core_type(scripted.machine.child_milliseconds);
        }
    }
}

void scripted_run(int cpu, unsigned milliseconds)
{
    pthread_mutex_lock(&scripted_lock);
    run(cpu, milliseconds);
    pthread_mutex_unlock(&scripted_lock);
}

void scripted_run_on_each_core_type(unsigned milliseconds)
{
    pthread_mutex_lock(&scripted_lock);
    run_on_each_core_type(milliseconds);
    pthread_mutex_unlock(&scripted_lock);
}

void scripted_exec(pid_t pid)
{
    pthread_mutex_lock(&scripted_lock);
    enable_on_exec(pid);
    pthread_mutex_unlock(&scripted_lock);
}
