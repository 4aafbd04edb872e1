/*
 * What the kernel accounts to every task and tells anyone: getrusage, the CPU-time clocks, wait4 and /proc.
 * Nothing here allocates or sets a message.
 */
#ifndef PSC_COUNT_USAGE_H
#define PSC_COUNT_USAGE_H

#include <perfscope/value.h>

#include <sys/types.h>

/* Times are in nanoseconds. */
enum psc_usage_field {
    USAGE_CPU_TIME,
    USAGE_USER_TIME,
    USAGE_SYSTEM_TIME,
    USAGE_FAULTS,
    USAGE_MINOR_FAULTS,
    USAGE_MAJOR_FAULTS,
    USAGE_SWITCHES,
    USAGE_NONE,
};

/* Totals since the task began. */
struct psc_usage {
    uint64_t fields[USAGE_NONE];
};

#define USAGE_BIT(field) (1U << (field))

/*
 * Each of these adds to `usage` and returns its source, or PSC_FROM_DEFAULT if the task is gone. `wanted` has
 * a USAGE_BIT for each field that is needed, which may spare a system call.
 */
psc_value_source psc_usage_of_caller(struct psc_usage *usage, unsigned wanted);
psc_value_source psc_usage_of_thread(struct psc_usage *usage, pid_t process, pid_t thread);

/* All threads that this process has had, and the children that it has waited for. */
psc_value_source psc_usage_of_self(struct psc_usage *usage, unsigned wanted);

/*
 * The same for another process, and optionally for its descendants that still run. The context switches of
 * threads that have ended show only once the process has ended too, and only to its parent.
 */
psc_value_source psc_usage_of_process(struct psc_usage *usage, pid_t process, bool adds_descendants);

/* Whether nobody has waited for this child of ours yet. 0 asks for any child. */
bool psc_is_child(pid_t process);

/* Visits the ids in /proc or in a folder of threads, for as long as `visit` returns true. */
void psc_each_task_id(const char *folder, bool (*visit)(void *context, pid_t id), void *context);

#endif
