/* Shields that keep the library's work from disturbing the host's thread. Each lasts until its block ends. */
#ifndef PSC_BASE_GUARD_H
#define PSC_BASE_GUARD_H

#include <errno.h>
#include <signal.h>
#include <stdbool.h>

/*
 * Defers pthread_cancel(), which would unwind through our locks and through noexcept C++. It belongs in
 * every public call that can reach a file, a sleep or a join.
 */
#define PSC_DEFER_CANCEL() \
    __attribute__((cleanup(psc_cancel_restore), unused)) const int cancel_state = psc_cancel_disable()

/* Leaves errno as it is now. */
#define PSC_KEEP_ERRNO() __attribute__((cleanup(psc_errno_restore), unused)) const int kept_errno = errno

/* Makes write() fail with EPIPE or EFBIG, where it would raise SIGPIPE or SIGXFSZ. */
#define PSC_MUTE_WRITE_SIGNALS() \
    __attribute__((cleanup(psc_write_signals_restore), unused)) const struct psc_write_signals muted = \
        psc_write_signals_block()

int psc_cancel_disable(void);
void psc_cancel_restore(const int *state);

static inline void psc_errno_restore(const int *value)
{
    errno = *value;
}

struct psc_write_signals {
    sigset_t mask, pending; /* as they were before */
};

struct psc_write_signals psc_write_signals_block(void);
void psc_write_signals_restore(const struct psc_write_signals *before);

#endif
