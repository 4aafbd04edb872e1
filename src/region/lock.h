/*
 * The one lock of named regions. Its holder takes no signals and cannot be cancelled, so that neither exit()
 * in a signal handler nor pthread_cancel() ever finds it held by the thread that they interrupt.
 */
#ifndef PSC_REGION_LOCK_H
#define PSC_REGION_LOCK_H

#include <signal.h>

/* Blocks every signal that does not come from the thread's own fault, and gives the mask to restore. */
void psc_block_signals(sigset_t *before);

void psc_regions_lock(void);
void psc_regions_unlock(void);

/* With the lock held: runs `work` on a stack of ours, since the host's may be a coroutine's 8 KiB. */
int psc_regions_call_on_own_stack(int (*work)(void *argument), void *argument);

/* Both of them. It keeps errno. */
int psc_regions_call_locked(int (*work)(void *argument), void *argument);

#endif
