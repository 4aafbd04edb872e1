/* The threads that the library has started, which no target includes. */
#ifndef PSC_TARGET_OWN_THREADS_H
#define PSC_TARGET_OWN_THREADS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A thread calls these itself: the first before the call that started it returns. 0 or -ENOMEM. */
int psc_own_thread_enter(void);
void psc_own_thread_leave(void);

bool psc_is_own_thread(pid_t process, pid_t thread);

/* Nanoseconds of CPU time, of those that run and those that have left. Only differences have a meaning. */
uint64_t psc_own_threads_cpu_time(void);

/* Whether every thread of the host has ended, so that only ours keep the process alive. */
bool psc_only_own_threads_are_left(void);

/*
 * While the calling thread holds it up, exit() waits a few seconds for that thread to notice
 * psc_process_is_exiting() and to finish its file.
 */
void psc_own_thread_hold_up_exit(bool holds_up);
bool psc_process_is_exiting(void);

#endif
