/*
 * Noticing the threads and children that a counter leaves out, by their CPU time.
 *
 * That takes system calls, so only the first start and stop after a result look at it. Where more intervals
 * follow, the next result judges all the time since that start.
 */
#ifndef PSC_COUNT_OTHER_THREADS_H
#define PSC_COUNT_OTHER_THREADS_H

#include "count/event_set.h"

#include <time.h>

/* In nanoseconds. */
struct psc_cpu_times {
    int64_t own, others;
};

/* Zero watches nobody. */
struct psc_other_threads {
    pid_t thread;                 /* the one that is counted; 0 for any other target */
    bool is_inherited;            /* so the others are only those that were there at open */
    PSC_ARRAY(clockid_t) earlier; /* their clocks */
    bool has_latecomers;          /* of a process: created while their creator's events were being opened */
    struct psc_cpu_times begin, end, lap;
    struct psc_cpu_times before; /* the sum of the spans that a counter has accumulated before `begin` */
};

static inline bool psc_counts_calling_thread(const psc_config *config)
{
    return !config->pid_count && !config->tid_count && !config->existing_threads && !config->all_processes &&
           !config->cgroup && !config->cgroup_fd && !config->thread_slots;
}

/* In the thread that has just opened `set`. What was accumulated stays. */
int psc_other_threads_open(struct psc_other_threads *others, const struct psc_event_set *set);
void psc_other_threads_release(struct psc_other_threads *others);

/* Whether the set's events count the calling thread, which is not the one that opened them. */
bool psc_other_threads_include_caller(const struct psc_other_threads *others);

void psc_other_threads_begin(struct psc_other_threads *others, bool accumulates);
void psc_other_threads_end(struct psc_other_threads *others);

/* NULL, or the note for a counter of one thread: up to the last end, or in the lap that it closes. */
const char *psc_other_threads_note(const struct psc_other_threads *others);
const char *psc_other_threads_lap_note(struct psc_other_threads *others);

/* NULL, or the note for a counter of processes that have threads which it lacks. */
const char *psc_new_threads_note(const struct psc_other_threads *others, const struct psc_event_set *set);

#endif
