/* The threads and processes under observation. New ones are found in /proc, and each change gets its record.
 */
#ifndef PSC_PTRACE_TASKS_H
#define PSC_PTRACE_TASKS_H

#include "ptrace/mappings.h"
#include "ptrace/procfs.h"
#include "ptrace/tracee.h"

struct psc_traced_process {
    pid_t id;
    size_t thread_count;
    bool has_chosen_threads; /* its other threads are not observed */
    uint64_t program;
    struct psc_known_mappings mappings;
};

struct psc_traced_thread {
    struct psc_traced_process *process;
    struct psc_proc_task files;
    struct psc_task_stat stat; /* the latest */
    struct psc_tracee tracee;
    uint64_t sampled_time; /* the part of its CPU time that samples stand for, or that came before us */
    uint64_t timeslices, preemptions;
    uint64_t last_running; /* the tick at which it was last seen running */
    bool is_newborn;       /* it began after we did, and has no sample yet */
    bool has_ended;
};

struct psc_traced_tasks {
    struct psc_builder *builder;
    PSC_ARRAY(struct psc_traced_thread *) threads; /* sorted by id */
    PSC_ARRAY(struct psc_traced_process *) processes;
    uint64_t start_time; /* after boot; the children that are older are not ours to observe */
    uint64_t tick, time; /* for the threads and records that are added now */
    bool follows_children, follows_orphans;
};

/* A target: a whole process if `thread` is 0. `is_new` if all of its CPU time counts. */
int psc_tasks_add_target(struct psc_traced_tasks *tasks, pid_t process, pid_t thread, bool is_new);

/* Adds the threads and children that have appeared, and drops those that have ended. */
int psc_tasks_discover(struct psc_traced_tasks *tasks);

/* Reads the thread's state again, and records a new name or an exec. */
int psc_tasks_refresh(struct psc_traced_tasks *tasks, struct psc_traced_thread *thread);

/* NULL if it is not observed. */
struct psc_traced_thread *psc_tasks_find(const struct psc_traced_tasks *tasks, pid_t thread);

void psc_tasks_release(struct psc_traced_tasks *tasks);

#endif
