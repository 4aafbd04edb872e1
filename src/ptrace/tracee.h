/*
 * Stopping a thread for a moment. We attach for each sample and detach at once, so that the thread's
 * signals, job control, forks and exit take their usual course, and it runs on if we die.
 */
#ifndef PSC_PTRACE_TRACEE_H
#define PSC_PTRACE_TRACEE_H

#include "ptrace/restart.h"

enum psc_tracee_state {
    PSC_TRACEE_DETACHED,
    PSC_TRACEE_INTERRUPTED, /* it stops when it next runs */
    PSC_TRACEE_STOPPED,
    PSC_TRACEE_BEFORE_TRANSFER, /* it is about to finish a call that our stop cut short */
    PSC_TRACEE_IN_TRANSFER,
};

struct psc_tracee {
    pid_t thread;
    enum psc_tracee_state state;
    bool is_leaving;   /* let it go at its next stop, whatever it is doing */
    bool has_vanished; /* while it was attached, which only an exec brings about */

    /* While it is stopped. */
    struct psc_ptrace_registers registers;
    struct psc_syscall call;
    bool is_in_syscall, is_group_stop;
    int signal;

    struct psc_transfer transfer;
};

/* 0 or a negative errno, without a message. */
int psc_tracee_interrupt(struct psc_tracee *tracee);

/* Takes in what an attached thread has done. True if it has stopped for a sample; then call resume. */
bool psc_tracee_poll(struct psc_tracee *tracee);
void psc_tracee_resume(struct psc_tracee *tracee);

/* For a leader: a thread that calls exec takes its id, and may have been attached under the old one. */
void psc_tracee_adopt(struct psc_tracee *tracee);

/* Asks an attached thread for a last stop. Go on polling until it is detached. */
void psc_tracee_leave(struct psc_tracee *tracee);

#endif
