#ifndef PSC_BASE_CLOCK_H
#define PSC_BASE_CLOCK_H

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

/* Nanoseconds, or 0 for the clock of a task that is gone. Only CPU-time clocks take a system call. */
static inline uint64_t psc_now(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The kernel's ids for the CPU-time clock of any process, and of a thread of this process. */
static inline clockid_t psc_process_clock(pid_t process)
{
    return (clockid_t)(~(unsigned)process << 3 | 2);
}

static inline clockid_t psc_thread_clock(pid_t thread)
{
    return psc_process_clock(thread) | 4;
}

#endif
