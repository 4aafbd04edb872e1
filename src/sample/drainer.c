#include "sample/drainer.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/descriptor.h"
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

enum {
    RECENT_THREADS = 256,
    EVENTS_AT_ONCE = 64,
    IDLE_MILLISECONDS = 250, /* nothing wakes the thread when the host ends, or closes the doorbell */
};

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

void psc_drainer_lock(struct psc_drainer *drainer)
{
    if (!drainer->is_started)
        return;
    /* A fault in a thread that blocks it ends the process, past any handler. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked, original;
    sigfillset(&blocked);
    for (size_t i = 0; i < PSC_COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &original);
    take_lock(drainer);
    drainer->caller_mask = original;
}

void psc_drainer_unlock(struct psc_drainer *drainer)
{
    if (!drainer->is_started)
        return;
    const sigset_t original = drainer->caller_mask;
    pthread_mutex_unlock(&drainer->lock);
    pthread_sigmask(SIG_SETMASK, &original, NULL);
}

/* The epoll may still report an event that can no longer be removed from it, so it has to go. */
static void go_deaf(struct psc_drainer *drainer)
{
    drainer->is_deaf = true;
    psc_descriptor_close(drainer->epoll);
    drainer->epoll = -1;
}

bool psc_drainer_can_hear(struct psc_drainer *drainer)
{
    if (!drainer->is_deaf &&
        !(psc_descriptor_is_ours(drainer->doorbell) && psc_descriptor_is_ours(drainer->epoll)))
        go_deaf(drainer);
    return !drainer->is_deaf;
}

int psc_drainer_check(struct psc_drainer *drainer)
{
    return psc_drainer_can_hear(drainer) ? 0
                                         : psc_fail(EBADF, "cannot sample: " PSC_DESCRIPTOR_LOST
                                                           "; close the sampler and open it again");
}

static void run_job(struct psc_drainer *drainer)
{
    drainer->job_error = drainer->job(drainer->calls.context);
    if (drainer->job_error)
        snprintf(drainer->job_message, sizeof drainer->job_message, "%s", psc_last_error());
    drainer->job = NULL;
    sem_post(&drainer->job_done);
}

/* Gives up the lock meanwhile. False if only the time woke it. */
static bool sleep_until_needed(struct psc_drainer *drainer)
{
    const nfds_t count = psc_drainer_can_hear(drainer) ? 2 : 0;
    struct pollfd fds[] = {{.fd = drainer->doorbell, .events = POLLIN},
                           {.fd = drainer->epoll, .events = POLLIN}};
    const int interval = drainer->interval ? drainer->interval : IDLE_MILLISECONDS;
    pthread_mutex_unlock(&drainer->lock);

    const int ready = poll(fds, count, interval);
    if (ready < 0)
        usleep(1000); /* a lasting failure must not become a spin */
    if (fds[0].revents && psc_descriptor_is_ours(fds[0].fd))
        eventfd_read(fds[0].fd, &(eventfd_t){0});
    take_lock(drainer);
    return ready > 0;
}

/* Children that outlive the host's threads can keep a run too busy for any timeout. */
static bool is_last_thread(struct psc_drainer *drainer, bool was_woken)
{
    const uint64_t now = psc_now(CLOCK_MONOTONIC);
    if (was_woken && now < drainer->next_host_check)
        return false;
    drainer->next_host_check = now + IDLE_MILLISECONDS * UINT64_C(1000000);
    return psc_only_own_threads_are_left();
}

static void *run_thread(void *argument)
{
    struct psc_drainer *drainer = argument;
    const struct psc_drainer_calls *calls = &drainer->calls;
    take_lock(drainer);
    for (bool was_woken = true; !drainer->must_end; was_woken = sleep_until_needed(drainer)) {
        if (drainer->job) {
            run_job(drainer);
            continue;
        }
        const bool is_last = is_last_thread(drainer, was_woken);
        if (is_last || psc_process_is_exiting())
            calls->abandon(calls->context, is_last);
        if (is_last)
            break;
        calls->drain(calls->context);
    }
    drainer->has_ended = true;
    pthread_mutex_unlock(&drainer->lock);
    psc_own_thread_leave();
    return NULL;
}

static void close_descriptors(struct psc_drainer *drainer)
{
    psc_descriptor_close(drainer->doorbell);
    psc_descriptor_close(drainer->epoll);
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
    return -error;
}

static void wait_for_job(struct psc_drainer *drainer)
{
    while (sem_wait(&drainer->job_done) < 0)
        continue;
}

int psc_drainer_start(struct psc_drainer *drainer, const struct psc_drainer_calls *calls)
{
    *drainer = (struct psc_drainer){
        .calls = *calls,
        .process = getpid(),
        .turnstile = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .job = introduce_thread,
        .doorbell = psc_descriptor_adopt(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
    };
    sem_init(&drainer->job_done, 0, 0);
    drainer->epoll =
        drainer->doorbell < 0 ? drainer->doorbell : psc_descriptor_adopt(epoll_create1(EPOLL_CLOEXEC));
    const int error = drainer->epoll < 0 ? drainer->epoll : create_thread(drainer);
    if (error) {
        close_descriptors(drainer);
        return psc_fail(-error, "cannot start the sampler's thread: %m; check the limits on %s",
                        error == -EAGAIN ? "threads and memory (ulimit -u, -v)" : "open files (ulimit -n)");
    }

    wait_for_job(drainer);
    drainer->is_started = true;
    if (!drainer->job_error)
        return 0;
    psc_drainer_end(drainer);
    return psc_fail_memory();
}

void psc_drainer_end(struct psc_drainer *drainer)
{
    if (!drainer->is_started)
        return;
    psc_drainer_lock(drainer);
    drainer->must_end = true;
    drainer->job_owner = gettid();
    psc_drainer_wake(drainer);
    psc_drainer_unlock(drainer);
    if (!pthread_equal(pthread_self(), drainer->thread)) /* the last thread runs the exit handlers */
        pthread_join(drainer->thread, NULL);
    close_descriptors(drainer);
    drainer->job_owner = 0;
}

bool psc_drainer_forget(struct psc_drainer *drainer)
{
    if (!drainer->is_started)
        return true;
    close_descriptors(drainer);
    drainer->job_owner = 0;
    if (pthread_mutex_trylock(&drainer->lock) != 0)
        return false;
    pthread_mutex_unlock(&drainer->lock);
    return true;
}

bool psc_drainer_is_busy_here(const struct psc_drainer *drainer)
{
    const pid_t owner = drainer->job_owner;
    return (owner && owner == gettid()) ||
           (drainer->is_started && !drainer->has_ended && pthread_equal(pthread_self(), drainer->thread));
}

int psc_drainer_call(struct psc_drainer *drainer, psc_drainer_job_fn *job)
{
    if (drainer->has_ended)
        return job(drainer->calls.context);
    if (drainer->job_owner)
        return psc_fail(EBUSY, "another thread is starting or stopping the sampler");
    drainer->job = job;
    drainer->job_owner = gettid();
    psc_drainer_wake(drainer);
    psc_drainer_unlock(drainer);
    wait_for_job(drainer);
    psc_drainer_lock(drainer);
    drainer->job_owner = 0;
    return drainer->job_error ? psc_fail(-drainer->job_error, "%s", drainer->job_message) : 0;
}

void psc_drainer_wake(struct psc_drainer *drainer)
{
    if (psc_descriptor_is_ours(drainer->doorbell))
        eventfd_write(drainer->doorbell, 1);
}

int psc_drainer_watch(struct psc_drainer *drainer, int fd, void *tag)
{
    const int error = psc_drainer_check(drainer);
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = tag};
    if (error || epoll_ctl(drainer->epoll, EPOLL_CTL_ADD, fd, &event) == 0)
        return error;
    return psc_fail(errno,
                    "cannot watch a ring: %m; sample fewer threads, or check fs.epoll.max_user_watches");
}

/* Closing would not do it while a ring or a forked child holds the event. */
void psc_drainer_unwatch(struct psc_drainer *drainer, int fd)
{
    if (drainer->is_started && psc_drainer_can_hear(drainer) &&
        epoll_ctl(drainer->epoll, EPOLL_CTL_DEL, fd, NULL) < 0)
        go_deaf(drainer);
}

void psc_drainer_find_ended(struct psc_drainer *drainer,
                            void (*notice)(void *context, void *tag, bool has_exited), void *context)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    const int count =
        psc_drainer_can_hear(drainer) ? epoll_wait(drainer->epoll, events, EVENTS_AT_ONCE, 0) : 0;
    for (int i = 0; i < count; i++) {
        if (events[i].events & (EPOLLHUP | EPOLLERR))
            notice(context, events[i].data.ptr, (events[i].events & EPOLLHUP) != 0);
    }
}
