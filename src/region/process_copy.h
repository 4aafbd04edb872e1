/*
 * Writing a report takes memory and descriptors. A signal handler may have interrupted malloc, and the host
 * may have used up its descriptors. A short-lived copy of the process can hang or crash on the first without
 * harm, and can close our events to cure the second. The host gets no SIGCHLD for it, and wait() does not see
 * it.
 */
#ifndef PSC_REGION_PROCESS_COPY_H
#define PSC_REGION_PROCESS_COPY_H

#include <stddef.h>

/*
 * With the lock held: runs `work` in a copy, and takes over what that made of the `size` bytes at `state`.
 * Returns what `work` did; -EDEADLK if the copy got stuck or died, and -ECHILD if none could be made.
 * It is async-signal-safe.
 */
int psc_regions_call_in_copy(int (*work)(void *state), void *state, size_t size);

#endif
