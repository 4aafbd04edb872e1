/*
 * Breaks a deadlock of ptrace's. Attaching to a thread waits for an exec in its process, and that exec
 * waits until we have collected the other threads that it killed while they were attached.
 */
#ifndef PSC_PTRACE_WATCHDOG_H
#define PSC_PTRACE_WATCHDOG_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/types.h>

struct psc_watchdog {
    _Atomic pid_t attaching_to; /* a process, or 0 */
    pthread_t thread;
    sem_t end;
    bool is_running;
};

int psc_watchdog_start(struct psc_watchdog *watchdog);
void psc_watchdog_stop(struct psc_watchdog *watchdog);

#endif
