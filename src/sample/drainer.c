#include "sample/drainer.h"

#include "base/alloc.h"
#include "target/own_threads.h"

#include <perfscope/common.h>

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { RECENT_THREADS = 256, EVENTS_AT_ONCE = 64 };

/* Each entry is the number of a start, above the id of its thread. */
static _Atomic uint64_t recent_threads[RECENT_THREADS], threads_started;

uint64_t psc_drainer_threads_started(void)
{
    return threads_started;
}

pid_t psc_drainer_next_thread(uint64_t *cursor)
{
    for (; *cursor < threads_started; ++*cursor) {
        const uint64_t entry = recent_threads[*cursor % RECENT_THREADS];
        const int32_t lead = (int32_t)((uint32_t)(entry >> 32) - (uint32_t)(*cursor + 1));
        if (lead < 0)
            break; /* it is about to be written */
        if (lead == 0) {
            ++*cursor;
            return (pid_t)(uint32_t)entry;
        }
    }
    return 0;
}

static int introduce_thread(void *context)
{
    (void)context;
    const uint64_t number = threads_started++;
    recent_threads[number % RECENT_THREADS] = (number + 1) << 32 | (uint32_t)gettid();
    prctl(PR_SET_NAME, "perfscope-drain");
    return psc_own_thread_enter();
}

/* Whoever waits holds the turnstile, so that a busy thread cannot take the lock again at once. */
static void take_lock(struct psc_drainer *drainer)
{
    pthread_mutex_lock(&drainer->turnstile);
    pthread_mutex_lock(&drainer->lock);
    pthread_mutex_unlock(&drainer->turnstile);
}

static void run_job(struct psc_drainer *drainer)
{
    drainer->job_error = drainer->job(drainer->context);
    if (drainer->job_error)
        snprintf(drainer->job_message, sizeof drainer->job_message, "%s", psc_last_error());
    drainer->job = NULL;
    pthread_cond_signal(&drainer->job_done);
}

static void sleep_until_needed(const struct psc_drainer *drainer, int interval)
{
    struct pollfd fds[] = {{.fd = drainer->doorbell, .events = POLLIN},
                           {.fd = drainer->epoll, .events = POLLIN}};
    eventfd_t rings;
    if (poll(fds, PSC_COUNT_OF(fds), interval ? interval : -1) < 0)
        usleep(1000); /* a lasting failure must not become a spin */
    if (fds[0].revents)
        eventfd_read(drainer->doorbell, &rings);
}

static void *run_thread(void *argument)
{
    struct psc_drainer *drainer = argument;
    for (take_lock(drainer); !drainer->must_end; take_lock(drainer)) {
        if (drainer->job)
            run_job(drainer);
        else
            drainer->drain(drainer->context);
        const int interval = drainer->interval;
        pthread_mutex_unlock(&drainer->lock);
        sleep_until_needed(drainer, interval);
    }
    pthread_mutex_unlock(&drainer->lock);
    psc_own_thread_leave();
    return NULL;
}

static void close_descriptors(struct psc_drainer *drainer)
{
    if (drainer->doorbell >= 0)
        close(drainer->doorbell);
    if (drainer->epoll >= 0)
        close(drainer->epoll);
    drainer->is_started = false;
}

static int create_thread(struct psc_drainer *drainer)
{
    /* The mask is inherited, so there is no moment at which the thread could take a signal. */
    sigset_t all, original;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &original);
    const int error = pthread_create(&drainer->thread, NULL, run_thread, drainer);
    pthread_sigmask(SIG_SETMASK, &original, NULL);
    return error;
}

int psc_drainer_start(struct psc_drainer *drainer, void (*drain)(void *context), void *context)
{
    *drainer = (struct psc_drainer){
        .drain = drain,
        .context = context,
        .process = getpid(),
        .turnstile = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .job_done = PTHREAD_COND_INITIALIZER,
        .job = introduce_thread,
        .doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
    };
    drainer->epoll = drainer->doorbell < 0 ? -1 : epoll_create1(EPOLL_CLOEXEC);
    const int error = drainer->epoll < 0 ? errno : create_thread(drainer);
    if (error) {
        close_descriptors(drainer);
        return psc_fail(error, "cannot start the sampler's thread: %m; check the limits on %s",
                        error == EAGAIN ? "threads and memory (ulimit -u, -v)" : "open files (ulimit -n)");
    }

    take_lock(drainer);
    while (drainer->job)
        pthread_cond_wait(&drainer->job_done, &drainer->lock);
    drainer->is_started = true;
    pthread_mutex_unlock(&drainer->lock);
    if (!drainer->job_error)
        return 0;
    psc_drainer_end(drainer);
    return psc_fail_memory();
}

void psc_drainer_end(struct psc_drainer *drainer)
{
    if (!drainer->is_started)
        return;
    take_lock(drainer);
    drainer->must_end = true;
    eventfd_write(drainer->doorbell, 1);
    pthread_mutex_unlock(&drainer->lock);
    pthread_join(drainer->thread, NULL);
    close_descriptors(drainer);
}

bool psc_drainer_forget(struct psc_drainer *drainer)
{
    if (!drainer->is_started)
        return true;
    close_descriptors(drainer);
    if (pthread_mutex_trylock(&drainer->lock) != 0)
        return false;
    pthread_mutex_unlock(&drainer->lock);
    return true;
}

bool psc_drainer_is_calling(const struct psc_drainer *drainer)
{
    return drainer->is_started && pthread_equal(pthread_self(), drainer->thread);
}

void psc_drainer_lock(struct psc_drainer *drainer)
{
    if (drainer->is_started)
        take_lock(drainer);
}

void psc_drainer_unlock(struct psc_drainer *drainer)
{
    if (drainer->is_started)
        pthread_mutex_unlock(&drainer->lock);
}

int psc_drainer_call(struct psc_drainer *drainer, psc_drainer_job_fn *job)
{
    drainer->job = job;
    eventfd_write(drainer->doorbell, 1);
    while (drainer->job)
        pthread_cond_wait(&drainer->job_done, &drainer->lock);
    return drainer->job_error ? psc_fail(-drainer->job_error, "%s", drainer->job_message) : 0;
}

void psc_drainer_wake(struct psc_drainer *drainer)
{
    eventfd_write(drainer->doorbell, 1);
}

int psc_drainer_watch(struct psc_drainer *drainer, int fd, void *tag)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = tag};
    if (epoll_ctl(drainer->epoll, EPOLL_CTL_ADD, fd, &event) < 0)
        return psc_fail(errno,
                        "cannot watch a ring: %m; sample fewer threads, or check fs.epoll.max_user_watches");
    return 0;
}

/* Closing would not do it while a forked child has a copy of the descriptor. */
void psc_drainer_unwatch(struct psc_drainer *drainer, int fd)
{
    if (drainer->is_started)
        epoll_ctl(drainer->epoll, EPOLL_CTL_DEL, fd, NULL);
}

void psc_drainer_find_ended(struct psc_drainer *drainer,
                            void (*notice)(void *context, void *tag, bool has_exited), void *context)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    const int count = epoll_wait(drainer->epoll, events, EVENTS_AT_ONCE, 0);
    for (int i = 0; i < count; i++) {
        if (events[i].events & (EPOLLHUP | EPOLLERR))
            notice(context, events[i].data.ptr, (events[i].events & EPOLLHUP) != 0);
    }
}
