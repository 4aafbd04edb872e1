/*
 * A command: one child process, counted with its descendants from its exec on.
 *
 * The kernel drops a task's events when it executes a program that is set-uid, has capabilities or cannot
 * be read. To an event that looks like the task's exit.
 */
#ifndef PSC_COUNT_COMMAND_H
#define PSC_COUNT_COMMAND_H

#include "kernel/ring.h"

#include <perfscope/config.h>

/* Zero is none. */
struct psc_command {
    pid_t process;
    int fd; /* of a dummy event that records the execs and mappings of the process, if `ring` is mapped */
    struct psc_ring ring;
    bool has_begun; /* it has been started, so it may have run */
    bool has_laps;
    bool was_dropped; /* its own events were; those of a descendant leave no such trace */
};

extern const char psc_dropped_note[];

bool psc_waits_for_exec_of_child(const psc_config *config);

static inline bool psc_counts_command(const psc_config *config)
{
    return config->child_threads && psc_waits_for_exec_of_child(config);
}

/* Where the kernel refuses the dummy event, only the times can show a drop. */
void psc_command_open(struct psc_command *command, pid_t process);
void psc_command_close(struct psc_command *command, bool is_mapped);

/* Updates `was_dropped`. */
void psc_command_check(struct psc_command *command);

/* Whether the CPU time of the command and its descendants shows that events missed some of them. */
bool psc_command_outran_events(double enabled_time, double cpu_time, double user_time);

#endif
