/*
 * A sampler's one thread, and the lock on all that it touches. It sleeps until a watched descriptor
 * is ready, an interval has passed, or it is given a job.
 */
#ifndef PSC_SAMPLE_DRAINER_H
#define PSC_SAMPLE_DRAINER_H

#include "base/error.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef int psc_drainer_job_fn(void *context);

struct psc_drainer {
    void (*drain)(void *context); /* after each waking */
    void *context;
    int interval; /* milliseconds, or 0 for none. A job may change it */

    bool is_started, must_end;
    pid_t process;
    pthread_t thread;
    int doorbell, epoll;
    pthread_mutex_t turnstile, lock;
    pthread_cond_t job_done;
    psc_drainer_job_fn *job;
    int job_error;
    char job_message[PSC_MESSAGE_SIZE];
};

/* Returns once the thread has its name. Ending one that is not started does nothing. */
int psc_drainer_start(struct psc_drainer *drainer, void (*drain)(void *context), void *context);
void psc_drainer_end(struct psc_drainer *drainer);

/* After a fork, where the thread does not exist. False if it was in the middle of changing things. */
bool psc_drainer_forget(struct psc_drainer *drainer);

bool psc_drainer_is_calling(const struct psc_drainer *drainer);

/* Without a thread, these do nothing. */
void psc_drainer_lock(struct psc_drainer *drainer);
void psc_drainer_unlock(struct psc_drainer *drainer);

/* The rest is called with the lock held. */

/* Runs `job` on the thread, where a closed pipe raises no signal, and passes its failure on. */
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
