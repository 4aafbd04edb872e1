#include "recording/workers.h"

#include <perfscope/pass.h>

#include <sched.h>
#include <signal.h>

enum { MAX_WORKERS = 64 };

size_t psc_worker_count(uint32_t max_threads, uint64_t piece_count)
{
    cpu_set_t cpus;
    if (max_threads == PSC_EVERY_CPU) /* the call fails on a machine with more CPUs than the set holds */
        max_threads =
            sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (uint32_t)CPU_COUNT(&cpus) : MAX_WORKERS;
    const size_t most = piece_count < MAX_WORKERS ? piece_count : MAX_WORKERS;
    return !max_threads || !most ? 1 : max_threads < most ? max_threads : most;
}

/* It takes none of the host's signals, but a write to the host's stream raises what it would for the host. */
bool psc_worker_start(pthread_t *thread, void *(*work)(void *), void *argument)
{
    sigset_t blocked, original;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGPIPE);
    sigdelset(&blocked, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &blocked, &original);
    const bool has_started = pthread_create(thread, NULL, work, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &original, NULL);
    return has_started;
}
