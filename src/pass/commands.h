/* The command, or comm, of each thread at one moment of a recording. */
#ifndef PSC_PASS_COMMANDS_H
#define PSC_PASS_COMMANDS_H

#include "base/alloc.h"
#include "base/map.h"

#include <perfscope/sample.h>

struct psc_thread_command {
    pid_t thread;
    const char *command;
};

/* Zero is an empty set. */
struct psc_commands {
    PSC_ARRAY(struct psc_thread_command) threads;
    struct psc_map by_thread;
};

/* `name` stands for that of `task`, and must outlive `commands`. */
int psc_commands_update(struct psc_commands *commands, const psc_task *task, const char *name);

/* NULL if it is not known. */
const char *psc_commands_get(const struct psc_commands *commands, pid_t thread);

/* Forgets every thread, and may be used again. */
void psc_commands_release(struct psc_commands *commands);

#endif
