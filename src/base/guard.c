#include "base/guard.h"

#include "base/alloc.h"

#include <pthread.h>
#include <time.h>

static const int write_signals[] = {SIGPIPE, SIGXFSZ};

int psc_cancel_disable(void)
{
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

void psc_cancel_restore(const int *state)
{
    pthread_setcancelstate(*state, NULL);
}

struct psc_write_signals psc_write_signals_block(void)
{
    struct psc_write_signals before;
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < PSC_COUNT_OF(write_signals); i++)
        sigaddset(&blocked, write_signals[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before.mask);
    sigpending(&before.pending);
    return before;
}

void psc_write_signals_restore(const struct psc_write_signals *before)
{
    PSC_KEEP_ERRNO();
    PSC_DEFER_CANCEL();
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < PSC_COUNT_OF(write_signals); i++) {
        /* One that was pending before is the host's, and must still reach it. */
        if (!sigismember(&pending, write_signals[i]) || sigismember(&before->pending, write_signals[i]))
            continue;
        sigset_t ours;
        sigemptyset(&ours);
        sigaddset(&ours, write_signals[i]);
        sigtimedwait(&ours, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &before->mask, NULL);
}
