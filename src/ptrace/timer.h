/* The timer: at each tick it stops every running thread once, and turns each stop into a sample. */
#ifndef PSC_PTRACE_TIMER_H
#define PSC_PTRACE_TIMER_H

#include "ptrace/sample.h"
#include "ptrace/tasks.h"
#include "ptrace/watchdog.h"
#include "sample/child_labels.h"

struct psc_ptrace_timer {
    struct psc_traced_tasks tasks;
    struct perf_event_attr attr;
    struct psc_watchdog watchdog;
    uint64_t period, next_tick;
    struct {
        uint64_t cpu_count; /* 0 if the period is fixed */
        uint64_t shortest_period, own_cpu_time;
    } pace;
    uint64_t sampled_time; /* the sum of the samples' periods */
    pid_t refused;         /* a process that could not be attached to, or 0 */

    int loadavg; /* start at -1 */
    uint64_t last_pid, next_discovery, latest_discovery;
    unsigned discoveries_owed;
    unsigned short random[3];

    struct psc_child_labels labels;
    struct psc_ptrace_sample sample;
    struct psc_buffer record;
};

/* Until `end` on the monotonic clock. SIGCHLD must be blocked. */
int psc_ptrace_timer_run(struct psc_ptrace_timer *timer, uint64_t end);

/* Lets go of the threads that are still attached. */
void psc_ptrace_timer_detach(struct psc_ptrace_timer *timer);

#endif
