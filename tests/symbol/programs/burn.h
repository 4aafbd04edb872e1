/* BURN(ms) spins for so much CPU time inside the function that uses it. */
#include <time.h>

#define KEEP __attribute__((noinline))
#define INLINE inline __attribute__((always_inline))

static INLINE long cpu_milliseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

#define BURN(milliseconds) \
    for (long end = cpu_milliseconds() + (milliseconds); cpu_milliseconds() < end;) \
        for (volatile int turn = 0; turn < 500000; turn = turn + 1) { \
        }
