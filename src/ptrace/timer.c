#include "ptrace/timer.h"

#include "base/clock.h"

#include <sched.h>
#include <signal.h>

enum {
    MICROSECOND = 1000,
    MILLISECOND = 1000 * MICROSECOND,
    SECOND = 1000 * MILLISECOND,

    SPIN_TIME = 25 * MICROSECOND, /* a thread on another CPU stops sooner than we could sleep and wake */
    IDLE_TICKS = 250,             /* a thread that was not seen running for so long is looked at in turns */
    IDLE_THREADS_PER_TICK = 4,
    DISCOVERY_INTERVAL = 100 * MILLISECOND,
    DISCOVERY_REST_FACTOR = 10,
    EXEC_TIME = 2 * MILLISECOND,
    DETACH_TIME = 2 * SECOND,
};

static bool is_attached(const struct psc_traced_thread *thread)
{
    return thread->tracee.state != PSC_TRACEE_DETACHED;
}

/* A thread that is waking up counts as running, but the call that it slept in took none of its CPU time. */
static bool was_waking(struct psc_traced_thread *thread, const struct psc_task_schedstat *now)
{
    struct psc_task_status status;
    if (now->timeslices == thread->timeslices || !psc_read_status(thread->tracee.thread, &status))
        return false;
    const bool was_preempted = status.preemptions != thread->preemptions;
    thread->preemptions = status.preemptions;
    return !was_preempted;
}

/* The CPU time that a sample of the stopped thread stands for, or 0 to leave that time to the next one. */
static uint64_t weigh(const struct psc_ptrace_timer *timer, struct psc_traced_thread *thread)
{
    struct psc_task_schedstat now;
    if (thread->tracee.is_group_stop || !psc_read_schedstat(&thread->files, &now))
        return 0;
    uint64_t time = now.cpu_time > thread->sampled_time ? now.cpu_time - thread->sampled_time : 0;
    if ((thread->tracee.is_in_syscall && was_waking(thread, &now)) ||
        (time < timer->period / 8 && !thread->is_newborn))
        return 0;
    /* The time after a thread's last sample is never seen. This makes up for it, on average. */
    if (thread->is_newborn && time < timer->period)
        time = timer->period;
    thread->is_newborn = false;
    thread->sampled_time = now.cpu_time;
    return time;
}

static int update_mappings(struct psc_ptrace_timer *timer, struct psc_traced_thread *thread)
{
    const int error = psc_tasks_refresh(&timer->tasks, thread); /* there may have been an exec */
    return error ? error
                 : psc_mappings_update(&thread->process->mappings, timer->tasks.builder,
                                       &timer->sample.origin, thread->stat.virtual_size);
}

static int record_sample(struct psc_ptrace_timer *timer)
{
    timer->record.count = 0;
    timer->sampled_time += timer->sample.period;
    psc_ptrace_sample_put(&timer->sample, &timer->attr, &timer->record);
    const struct psc_record_origin *origin = &timer->sample.origin;
    int error = psc_buffer_status(&timer->record);
    if (!error && timer->attr.clockid == CLOCK_MONOTONIC)
        error = psc_child_labels_apply(&timer->labels, timer->tasks.builder, origin->process_id,
                                       origin->thread_id, origin->time);
    return error ? error : psc_builder_append(timer->tasks.builder, timer->record.items, timer->record.count);
}

/* The thread waits for as little as possible: only for what it could change or take away by running on. */
static int take_sample(struct psc_ptrace_timer *timer, struct psc_traced_thread *thread)
{
    struct psc_ptrace_sample *sample = &timer->sample;
    const struct psc_known_mappings *mappings = &thread->process->mappings;
    sample->period = weigh(timer, thread);
    if (!sample->period) {
        psc_tracee_resume(&thread->tracee);
        return 0;
    }
    timer->tasks.time = psc_now(timer->attr.clockid);
    sample->origin = (struct psc_record_origin){.process_id = thread->process->id,
                                                .thread_id = thread->tracee.thread,
                                                .time = timer->tasks.time,
                                                .cpu = thread->stat.cpu};
    sample->registers = thread->tracee.registers;
    psc_ptrace_sample_stack(sample, &timer->attr);
    const bool is_covered = psc_mappings_cover(mappings, sample->registers.ip);
    int error = is_covered ? 0 : update_mappings(timer, thread);
    psc_tracee_resume(&thread->tracee);

    if (is_covered && psc_mappings_are_stale(mappings, thread->tracee.thread, sample->registers.ip,
                                             thread->stat.virtual_size))
        error = update_mappings(timer, thread);
    return error ? error : record_sample(timer);
}

static bool has_stopped(struct psc_ptrace_timer *timer, struct psc_traced_thread *thread)
{
    if (psc_tracee_poll(&thread->tracee))
        return true;
    struct psc_traced_thread *leader =
        thread->tracee.has_vanished ? psc_tasks_find(&timer->tasks, thread->process->id) : NULL;
    thread->tracee.has_vanished = false;
    if (leader)
        psc_tracee_adopt(&leader->tracee);
    return false;
}

/* Serves the attached threads. It goes on after a failure, since they wait for us. */
static int serve(struct psc_ptrace_timer *timer, size_t *attached)
{
    int error = 0;
    *attached = 0;
    PSC_EACH (thread, &timer->tasks.threads) {
        const int outcome =
            is_attached(*thread) && has_stopped(timer, *thread) ? take_sample(timer, *thread) : 0;
        error = error ? error : outcome;
    }
    PSC_EACH (thread, &timer->tasks.threads)
        *attached += is_attached(*thread);
    return error;
}

static void sleep_for(uint64_t time, bool wakes_for_stops)
{
    const struct timespec timeout = {(time_t)(time / SECOND), (long)(time % SECOND)};
    sigset_t signals;
    sigemptyset(&signals);
    if (wakes_for_stops)
        sigaddset(&signals, SIGCHLD);
    sigtimedwait(&signals, NULL, &timeout);
}

static int serve_until(struct psc_ptrace_timer *timer, uint64_t end)
{
    for (;;) {
        size_t attached;
        const int error = serve(timer, &attached);
        const uint64_t now = psc_now(CLOCK_MONOTONIC);
        if (error || now >= end)
            return error;
        sleep_for(end - now, attached > 0);
    }
}

static bool interrupt(struct psc_ptrace_timer *timer, struct psc_traced_thread *thread)
{
    struct psc_task_schedstat schedstat;
    if (!psc_read_schedstat(&thread->files, &schedstat))
        return false;
    /* A fresh child is probably on its way to exec, and a set-user-ID program gains nothing while traced. */
    if (thread->stat.is_before_exec && thread->tracee.thread == thread->process->id &&
        schedstat.cpu_time < EXEC_TIME)
        return false;
    thread->timeslices = schedstat.timeslices;
    timer->watchdog.attaching_to = thread->process->id;
    const int error = psc_tracee_interrupt(&thread->tracee);
    timer->watchdog.attaching_to = 0;
    if (error == -EPERM && psc_read_stat(&thread->files, &thread->stat) && thread->stat.state == 'R')
        timer->refused = thread->process->id;
    return !error;
}

static int sample_if_running(struct psc_ptrace_timer *timer, struct psc_traced_thread *thread)
{
    const int error = psc_tasks_refresh(&timer->tasks, thread);
    if (error || thread->has_ended || thread->stat.state != 'R')
        return error;
    thread->last_running = timer->tasks.tick;
    if (!interrupt(timer, thread) || (int)thread->stat.cpu == sched_getcpu())
        return 0;
    for (const uint64_t end = psc_now(CLOCK_MONOTONIC) + SPIN_TIME;
         is_attached(thread) && psc_now(CLOCK_MONOTONIC) < end;) {
        if (has_stopped(timer, thread))
            return take_sample(timer, thread);
    }
    return 0;
}

static bool is_idle(const struct psc_ptrace_timer *timer, const struct psc_traced_thread *thread)
{
    return timer->tasks.tick - thread->last_running > IDLE_TICKS;
}

static int sample_threads(struct psc_ptrace_timer *timer)
{
    size_t idle_count = 0, idle_index = 0;
    PSC_EACH (thread, &timer->tasks.threads)
        idle_count += is_idle(timer, *thread);
    const size_t turns = 1 + idle_count / (IDLE_THREADS_PER_TICK + 1);

    PSC_EACH (slot, &timer->tasks.threads) {
        struct psc_traced_thread *thread = *slot;
        if (thread->has_ended || is_attached(thread) ||
            (is_idle(timer, thread) && (timer->tasks.tick + idle_index++) % turns != 0))
            continue;
        const int error = sample_if_running(timer, thread);
        if (error)
            return error;
    }
    return 0;
}

static int discover_if_due(struct psc_ptrace_timer *timer)
{
    const uint64_t now = psc_now(CLOCK_MONOTONIC), last_pid = psc_read_last_pid(&timer->loadavg);
    if (last_pid != timer->last_pid) /* twice, since a task has its id before it is listed */
        timer->discoveries_owed = 2;
    timer->last_pid = last_pid;
    if (now < timer->next_discovery ||
        (!timer->discoveries_owed && now - timer->latest_discovery < DISCOVERY_INTERVAL))
        return 0;
    timer->discoveries_owed -= timer->discoveries_owed > 0;
    const uint64_t begin = psc_now(CLOCK_THREAD_CPUTIME_ID);
    const int error = psc_tasks_discover(&timer->tasks);
    timer->latest_discovery = now;
    timer->next_discovery = now + DISCOVERY_REST_FACTOR * (psc_now(CLOCK_THREAD_CPUTIME_ID) - begin);
    return error;
}

/* While the program keeps every CPU busy, our work comes out of its time, and we slow down to take little. */
static void adjust_period(struct psc_ptrace_timer *timer)
{
    enum { PROGRAM_TIME_PER_OWN_TIME = 50, MOST_SLOWING = 8, SMOOTHING = 8 };
    const uint64_t cpus = timer->pace.cpu_count;
    if (!cpus)
        return;
    const uint64_t own_cpu_time = psc_now(CLOCK_THREAD_CPUTIME_ID), shortest = timer->pace.shortest_period;
    const uint64_t cost = own_cpu_time - timer->pace.own_cpu_time;
    timer->pace.own_cpu_time = own_cpu_time;
    uint64_t running = 0;
    PSC_EACH (thread, &timer->tasks.threads)
        running +=
            !(*thread)->has_ended && (is_attached(*thread) || (*thread)->last_running == timer->tasks.tick);
    uint64_t wanted = running < cpus ? 0 : cost * PROGRAM_TIME_PER_OWN_TIME / cpus;
    wanted = wanted < shortest                  ? shortest
             : wanted > MOST_SLOWING * shortest ? MOST_SLOWING * shortest
                                                : wanted;
    timer->period = ((SMOOTHING - 1) * timer->period + wanted) / SMOOTHING;
}

static int tick(struct psc_ptrace_timer *timer)
{
    adjust_period(timer);
    /* An even beat could fall in step with a loop of the program's. */
    const uint64_t interval = (uint64_t)((double)timer->period * (0.75 + erand48(timer->random) / 2));
    const uint64_t now = psc_now(CLOCK_MONOTONIC);
    timer->next_tick = (now < timer->next_tick + timer->period / 2 ? timer->next_tick : now) + interval;
    timer->tasks.tick++;
    timer->tasks.time = psc_now(timer->attr.clockid);
    const int error = discover_if_due(timer);
    return error ? error : sample_threads(timer);
}

int psc_ptrace_timer_run(struct psc_ptrace_timer *timer, uint64_t end)
{
    int error = 0;
    while (!error && timer->next_tick < end) {
        error = serve_until(timer, timer->next_tick);
        error = error ? error : tick(timer);
    }
    return error ? error : serve_until(timer, end);
}

void psc_ptrace_timer_detach(struct psc_ptrace_timer *timer)
{
    const uint64_t end = psc_now(CLOCK_MONOTONIC) + DETACH_TIME;
    for (bool is_waiting = true; is_waiting && psc_now(CLOCK_MONOTONIC) < end;) {
        is_waiting = false;
        PSC_EACH (slot, &timer->tasks.threads) {
            struct psc_traced_thread *thread = *slot;
            if (is_attached(thread) && !thread->tracee.is_leaving)
                psc_tracee_leave(&thread->tracee);
            if (is_attached(thread) && has_stopped(timer, thread))
                psc_tracee_resume(&thread->tracee);
            is_waiting |= is_attached(thread);
        }
        if (is_waiting)
            sleep_for(MILLISECOND, false);
    }
}
