/*
 * Burns a known CPU time without system calls. Reading a CPU-time clock would let a busy machine's scheduler
 * preempt the thread right there, and a thread that waits for a CPU is sampled where it was preempted.
 */
#ifndef TESTS_PTRACE_SPIN_H
#define TESTS_PTRACE_SPIN_H

#include <signal.h>
#include <time.h>

static inline void end_spin(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    *(volatile sig_atomic_t *)info->si_value.sival_ptr = 1;
}

/* `seconds` is below 1. */
static inline __attribute__((always_inline)) void spin(double seconds)
{
    volatile sig_atomic_t is_over = 0;
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = end_spin, .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
    struct sigevent event = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN, .sigev_value.sival_ptr = (void *)&is_over};
    timer_t timer;
    timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = (long)(1e9 * seconds)}, NULL);
    while (!is_over) {
    }
    timer_delete(timer);
}

#endif
