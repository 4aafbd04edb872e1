/* After `unshare --pid`, /proc may still be that of an outer PID namespace, where tasks have other ids. */
#ifndef PSC_BASE_PROC_ID_H
#define PSC_BASE_PROC_ID_H

#include <sys/types.h>

/* The id that /proc has for a process or thread of ours; or 0. */
pid_t psc_proc_id(pid_t task);

/* The same, but of another thread if the main one has exited and no longer shows the mappings. */
pid_t psc_proc_id_with_memory(pid_t process);

/*
 * The id of /proc's task `id` in its own, innermost PID namespace; or in ours. 0 if it has gone, or is
 * outside ours.
 */
pid_t psc_proc_own_id(pid_t id);
pid_t psc_proc_our_id(pid_t id);

#endif
