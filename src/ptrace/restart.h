/*
 * Hiding our stop from a system call that it cut short.
 *
 * Only running threads are stopped, but one may be inside a call, or about to sleep in one. The kernel
 * restarts most calls by itself. It fails some with EINTR, such as epoll_wait(), and lets a transfer
 * to a pipe or socket return the part that it had done. We make the thread repeat or finish those.
 */
#ifndef PSC_PTRACE_RESTART_H
#define PSC_PTRACE_RESTART_H

#include "ptrace/registers.h"

/* A transfer that the thread is finishing. */
struct psc_transfer {
    struct psc_ptrace_registers registers; /* as the call first returned */
    struct psc_syscall call;               /* as the program made it; its result is the total so far */
};

/*
 * For a thread on its way out of `call`. `signal` is about to be delivered, or 0. True if the thread is
 * now set to go on with `transfer`: it must then stay traced until psc_transfer_end().
 */
bool psc_syscall_restart(pid_t thread, int signal, const struct psc_ptrace_registers *registers,
                         const struct psc_syscall *call, struct psc_transfer *transfer);

/* Adds what a further call has done. True if the thread is set to make another. */
bool psc_transfer_advance(pid_t thread, struct psc_transfer *transfer, int64_t result);

/* Gives the thread its registers back, with the total as the result. */
void psc_transfer_end(pid_t thread, const struct psc_transfer *transfer);

/* Whether a handler is about to run, which would have cut a call short without us too. */
bool psc_handler_is_due(pid_t thread, int signal);

#endif
