/* The thing being observed: a command, running tasks, or the machine until an interrupt. */
#ifndef PSC_CLI_WORKLOAD_H
#define PSC_CLI_WORKLOAD_H

#include <perfscope/config.h>

struct workload {
    char **command; /* NULL where there is none */
    pid_t child;
    int gate, exec_report; /* pipes to and from the child, before its exec */
    psc_config config;     /* to make the counter or sampler with */
    int status;            /* the command's exit status; 128 + N after signal N */
    bool is_interrupted;   /* by SIGINT, SIGTERM or SIGHUP */
    bool keeps_zombie; /* set it to leave an ended command, and its resource usage, until workload_finish() */
    pid_t zombie;
};

/*
 * Forks `command`, if it is not empty, and holds it before its exec. Unless `options` names a target,
 * `config` then aims at the command and its children. Call it before any thread exists.
 * All calls that return int give an exit status, and have printed the message if it is not 0.
 */
int workload_prepare(struct workload *workload, char **command, const psc_config *options);

/* Call it after start. Lets the command run; 127 if it is not found, 126 if it cannot be run. */
int workload_release(struct workload *workload);

/* False after `milliseconds` (negative: no limit). True once it has ended or was interrupted. */
bool workload_wait(struct workload *workload, int milliseconds);

/* On every path. Asks a command that still runs to end, and waits for it. */
void workload_finish(struct workload *workload);

#endif
