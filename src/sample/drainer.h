/*
 * A sampler's one thread, and the lock on all that it touches. It sleeps until a watched descriptor
 * is ready, an interval has passed, or it is given a job.
 */
#ifndef PSC_SAMPLE_DRAINER_H
#define PSC_SAMPLE_DRAINER_H

#include "base/error.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef int psc_drainer_job_fn(void *context);

struct psc_drainer_calls {
    void (*drain)(void *context); /* after each waking */

    /* The process is in exit(), or `is_last`: the host's threads have all ended, and so does this one. */
    void (*abandon)(void *context, bool is_last);
    void *context;
};

struct psc_drainer {
    struct psc_drainer_calls calls;
    int interval; /* milliseconds, or 0 while there is no run. A job may change it */

    bool is_started, must_end;
    bool is_deaf; /* the host has closed a descriptor, so the thread wakes only by the clock */
    _Atomic bool has_ended;
    uint64_t next_host_check; /* whether any of its threads is left */
    pid_t process;
    pthread_t thread;
    int doorbell, epoll;
    pthread_mutex_t turnstile, lock;
    sigset_t caller_mask; /* as it was before the host's thread took the lock */

    psc_drainer_job_fn *job;
    _Atomic pid_t job_owner; /* the thread that waits for it, or 0 */
    sem_t job_done;
    int job_error;
    char job_message[PSC_MESSAGE_SIZE];
};

/* Returns once the thread is known as our own. Ending one that is not started does nothing. */
int psc_drainer_start(struct psc_drainer *drainer, const struct psc_drainer_calls *calls);
void psc_drainer_end(struct psc_drainer *drainer);

/* After a fork, where the thread does not exist. False if it was in the middle of changing things. */
bool psc_drainer_forget(struct psc_drainer *drainer);

/* Whether this is the draining thread, or a signal handler on one that waits for a job. */
bool psc_drainer_is_busy_here(const struct psc_drainer *drainer);

/*
 * For the host's threads. Signals wait while one holds the lock, since a handler may call exit(), and that
 * may stop the sampler. Without a thread, these do nothing.
 */
void psc_drainer_lock(struct psc_drainer *drainer);
void psc_drainer_unlock(struct psc_drainer *drainer);

/* The rest is called with the lock held. */

/* False, or -EBADF with a message, if the host has closed one of our descriptors. */
bool psc_drainer_can_hear(struct psc_drainer *drainer);
int psc_drainer_check(struct psc_drainer *drainer);

/* Runs `job` on the thread, which is not sampled, and passes its failure on. The lock is free meanwhile. */
int psc_drainer_call(struct psc_drainer *drainer, psc_drainer_job_fn *job);

/* Lets the thread drain now, without waiting for it. */
void psc_drainer_wake(struct psc_drainer *drainer);

int psc_drainer_watch(struct psc_drainer *drainer, int fd, void *tag);
void psc_drainer_unwatch(struct psc_drainer *drainer, int fd);

/* Tells `notice` of descriptors that will never be quiet again: it must unwatch them. */
void psc_drainer_find_ended(struct psc_drainer *drainer,
                            void (*notice)(void *context, void *tag, bool has_exited), void *context);

/*
 * The ids of the draining threads that the process has started since `*cursor` was 0, one at each
 * call; then 0. A sampler that is inherited by another's thread leaves it out by these.
 */
pid_t psc_drainer_next_thread(uint64_t *cursor);
uint64_t psc_drainer_threads_started(void);

#endif
