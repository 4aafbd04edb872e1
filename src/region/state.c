#include "region/state.h"

#include "region/lock.h"
#include "region/name.h"
#include "region/output.h"
#include "region/overlap.h"
#include "region/save.h"
#include "region/thread.h"

#include "base/clock.h"
#include "base/guard.h"
#include "base/number.h"
#include "target/open.h"

#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MAX_REGIONS = 65536 };

struct psc_regions psc_regions;
atomic_bool psc_regions_are_off;

static struct psc_regions_counted *const counted = &psc_regions.counted;

static struct {
    atomic_bool is_ready;
    atomic_int error; /* that trying again would not cure; `message` is set before it */
    char message[PSC_MESSAGE_SIZE];
} setup;

static pthread_key_t thread_end_key;
static atomic_bool has_thread_end_key;

/* What the calling thread has been through. A forked child starts again. */
static _Thread_local struct {
    bool has_entered, has_ended;
} history;

/* The end of a thread */

static void leave_open_regions(struct psc_thread_regions *thread)
{
    PSC_EACH (item, &thread->regions) {
        struct psc_thread_region_cold *cold = (*item)->cold;
        const uint64_t entered = cold->overlap.entered, last_end = cold->overlap.last_end;
        psc_overlap_leave(&cold->overlap, &cold->shared->overlap, last_end > entered ? last_end : entered);
        if (cold->is_in_window)
            psc_window_abandon(thread, *item);
    }
}

/* For lack of memory it stays in the list, without events, for the report to read. */
static void retire(struct psc_thread_regions **link)
{
    struct psc_thread_regions *thread = *link;
    psc_all_threads_look_for_others();
    leave_open_regions(thread);
    psc_event_set_close(&thread->set);
    if (psc_totals_keep_thread(thread) < 0)
        return;
    *link = thread->next;
    psc_thread_regions_free(thread);
}

static int retire_caller(void *thread)
{
    struct psc_thread_regions **link = &counted->threads;
    while (*link != thread)
        link = &(*link)->next;
    prctl(PR_GET_NAME, (*link)->name);
    retire(link);
    return 0;
}

void psc_regions_retire_thread(void)
{
    struct psc_thread_regions *thread = psc_this_thread;
    psc_this_thread = NULL;
    if (has_thread_end_key)
        pthread_setspecific(thread_end_key, NULL);
    psc_regions_call_locked(retire_caller, thread);
}

/* Later destructors may begin regions, and this one may not run again. Their ends retire the thread. */
static void end_thread(void *thread)
{
    (void)thread;
    history.has_ended = true;
    psc_regions_retire_thread();
}

void psc_regions_retire_vanished_threads(size_t most)
{
    struct psc_thread_regions **link = &counted->threads;
    for (size_t i = 0; *link && i < most; i++) {
        struct psc_thread_regions *thread = *link;
        if (!thread->set.process || psc_now(psc_thread_clock(thread->tid)) == 0)
            retire(link);
        if (*link == thread)
            link = &thread->next;
    }
}

void psc_regions_forget_threads(void)
{
    if (atomic_exchange(&has_thread_end_key, false))
        pthread_key_delete(thread_end_key);
}

/* Fork */

/*
 * The child starts from nothing, since the events that it inherited count the parent's threads. It only
 * closes them: to free the parent's memory it would have to copy every page of it.
 */
static void after_fork_in_child(void)
{
    static struct psc_regions_counted inherited __attribute__((used)); /* or a leak checker would report it */
    PSC_KEEP_ERRNO();
    for (struct psc_thread_regions *thread = counted->threads; thread; thread = thread->next)
        psc_thread_regions_close_in_child(thread);
    psc_all_threads_forget();
    psc_word_set(&psc_save_due, PSC_NEVER);
    if (counted->started)
        memcpy(&inherited, counted, sizeof inherited);
    memset(counted, 0, sizeof *counted);
    memset(&history, 0, sizeof history);
    psc_this_thread = NULL;
    if (has_thread_end_key)
        pthread_setspecific(thread_end_key, NULL);
    psc_regions.is_forked = true;
    psc_regions_unlock();
}

static int hook_error;

static void install_hooks(void)
{
    hook_error = pthread_key_create(&thread_end_key, end_thread);
    has_thread_end_key = !hook_error;
    if (!hook_error)
        hook_error = pthread_atfork(psc_regions_lock, psc_regions_unlock, after_fork_in_child);
}

/* A fork takes the C library's locks first, and then ours. */
int psc_regions_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_hooks);
    return hook_error ? psc_fail(hook_error, "cannot set up regions: %m") : psc_thread_claim_token();
}

bool psc_regions_are_prepared(void)
{
    return has_thread_end_key;
}

/* Setting up */

bool psc_regions_check_off_switch(void)
{
    if (!setup.is_ready && !setup.error && psc_region_settings_are_off() > 0)
        psc_regions_are_off = true;
    return psc_regions_are_off;
}

static int read_environment(void)
{
    if (setup.error)
        return psc_fail(-setup.error, "%s", setup.message);
    int error = psc_region_settings_are_off();
    error = error < 0 ? error : psc_region_output_read_settings();
    if (!error)
        error = psc_region_settings_read(&psc_regions.settings);
    if (!error) {
        psc_all_threads_plan();
        setup.is_ready = true;
        return 0;
    }
    psc_region_output_forget_settings(); /* so that the reason is seen, on standard error */
    psc_snprintf(setup.message, sizeof setup.message, "%s", psc_last_error());
    setup.error = psc_refusal_is_fatal(error) ? 0 : error;
    return error;
}

int psc_regions_start(void)
{
    int error = setup.is_ready ? 0 : read_environment();
    if (error || counted->started)
        return error;
    psc_regions.is_forked |= !psc_region_output_is_first_process(); /* before we watched for forks */
    counted->pid = getpid();
    counted->parent = getppid();
    counted->monotonic_start = psc_now(CLOCK_MONOTONIC);
    if (!(error = psc_save_start()))
        counted->started = (int64_t)(psc_now(CLOCK_REALTIME) / 1000);
    return error;
}

static int set_up_thread(void)
{
    psc_regions_retire_vanished_threads(4);
    struct psc_thread_regions *thread = psc_thread_regions_new();
    if (!thread)
        return psc_negative_errno();
    int error = psc_regions.read_costs ? 0 : psc_thread_regions_calibrate(thread);
    if (!error && has_thread_end_key && pthread_setspecific(thread_end_key, thread) != 0)
        error = psc_fail_memory();
    if (error) {
        psc_thread_regions_free(thread);
        return error;
    }
    thread->has_had_events = history.has_entered;
    thread->is_ending = history.has_ended;
    thread->is_plain &= !thread->is_ending;
    thread->next = counted->threads;
    psc_this_thread = counted->threads = thread;
    counted->thread_count += !history.has_entered;
    if (!history.has_entered && counted->thread_count == 1)
        psc_all_threads_start();
    history.has_entered = true;
    return 0;
}

static struct psc_shared_region *find_shared_region(const char *given)
{
    char name[PSC_SPELLING_SIZE];
    psc_region_name_spell(name, given);
    const uint32_t known = psc_strset_find(&counted->names, name);
    if (known != PSC_MAP_NONE)
        return counted->regions.items[known];
    if (counted->regions.count == MAX_REGIONS)
        return psc_fail_null(E2BIG,
                             "cannot begin the region '%s': there are %d already; keep counters out of names",
                             name, MAX_REGIONS);

    struct psc_shared_region *shared = psc_calloc(1, sizeof *shared);
    if (shared && psc_total_init(&shared->ended) == 0 && psc_array_reserve(&counted->regions, 1) == 0 &&
        (shared->name = psc_strset_intern(&counted->names, name))) {
        shared->number = counted->regions.count;
        shared->overlap = psc_overlap_stamp(psc_now(CLOCK_MONOTONIC));
        return counted->regions.items[counted->regions.count++] = shared;
    }
    if (shared)
        psc_total_release(&shared->ended);
    free(shared);
    return psc_fail_null(ENOMEM, "out of memory");
}

struct lookup {
    const char *name;
    struct psc_thread_region **region;
};

static int add_region(void *argument)
{
    const struct lookup *lookup = argument;
    int error = psc_regions_start();
    if (!error && !psc_this_thread)
        error = set_up_thread();
    if (error)
        return error;
    struct psc_shared_region *shared = find_shared_region(lookup->name);
    if (!shared)
        return psc_negative_errno();
    struct psc_thread_region *region = psc_thread_regions_add(psc_this_thread, lookup->name, shared);
    if (!region)
        return -ENOMEM;
    shared->threads++;
    region->counts_all_threads = psc_window_is_affordable(shared);
    *lookup->region = region;
    return 0;
}

int psc_thread_region_find(const char *name, struct psc_thread_region **region)
{
    struct psc_thread_regions *thread = psc_this_thread;
    if (!thread && psc_regions_check_off_switch())
        return 0;
    int error = psc_region_name_check(name);
    if (error)
        return error;
    if (thread && (*region = psc_thread_regions_find(thread, name)))
        return 0;
    if (setup.error)
        return psc_fail(-setup.error, "%s", setup.message);
    error = psc_regions_prepare();
    return error ? error : psc_regions_call_locked(add_region, &(struct lookup){name, region});
}

int psc_region_failed(int error)
{
    PSC_KEEP_ERRNO();
    if (psc_regions_prepare() < 0 || counted->failures++ > 0)
        return error;
    psc_regions_lock();
    memccpy(counted->first_failure, psc_last_error(), '\0', sizeof counted->first_failure - 1);
    psc_regions_unlock();
    return error;
}
