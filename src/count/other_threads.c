#include "count/other_threads.h"

#include "base/clock.h"
#include "base/guard.h"
#include "target/own_threads.h"

#include <sys/resource.h>
#include <unistd.h>

/* Others did not work if they took less than this share of our CPU time, or no more than an exit takes. */
static const double negligible_share = 0.01;
enum { NEGLIGIBLE_NANOSECONDS = 50 * 1000 };

static bool counts_processes(const psc_config *config)
{
    return config->pid_count || config->existing_threads;
}

static bool has_new_threads(const struct psc_event_set *set)
{
    struct psc_target now;
    if (psc_target_resolve(&now, set->plan->config, false) < 0)
        return false;
    bool has_new = false;
    PSC_EACH (place, &now.places)
        has_new = has_new || !psc_event_set_has_listed(set, place->pid);
    psc_target_release(&now);
    return has_new;
}

/* CPU times */

/* A process's clock lacks up to a tick of each thread that is running. Reading that thread's clock adds it.
 */
static bool update_thread_time(void *threads_left, pid_t thread)
{
    psc_now(psc_thread_clock(thread));
    return --*(int *)threads_left > 0;
}

static bool add_time_if_child(void *time, pid_t process)
{
    if (psc_is_child(process))
        *(uint64_t *)time += psc_now(psc_process_clock(process));
    return true;
}

static uint64_t time_of_children(void)
{
    struct rusage waited = {0};
    getrusage(RUSAGE_CHILDREN, &waited);
    uint64_t time = (uint64_t)(waited.ru_utime.tv_sec + waited.ru_stime.tv_sec) * 1000000000 +
                    (uint64_t)(waited.ru_utime.tv_usec + waited.ru_stime.tv_usec) * 1000;
    if (psc_is_child(0))
        psc_each_task_id("/proc", add_time_if_child, &time);
    return time;
}

static uint64_t time_of_known_threads(pid_t counted, int64_t *own)
{
    *own = (int64_t)psc_now(psc_thread_clock(counted));
    return (uint64_t)*own + psc_own_threads_cpu_time();
}

/* The clocks are read one after another, in the order that makes the others' share of a span too small. */
static struct psc_cpu_times times_of_process(pid_t counted, bool is_begin)
{
    enum { ENOUGH_THREADS = 64 };
    struct psc_cpu_times times;
    psc_each_task_id("/proc/self/task", update_thread_time, &(int){ENOUGH_THREADS});
    const uint64_t children = time_of_children();
    uint64_t known = is_begin ? time_of_known_threads(counted, &times.own) : 0;
    const uint64_t all = psc_now(CLOCK_PROCESS_CPUTIME_ID);
    known = is_begin ? known : time_of_known_threads(counted, &times.own);
    times.others = (int64_t)(all - known + children);
    return times;
}

/* One that has ended has lost its clock, and may have worked before: it stands for a long time. */
static struct psc_cpu_times times_of_earlier(const struct psc_other_threads *others)
{
    const int64_t long_time = INT64_C(1) << 42;
    struct psc_cpu_times times = {.own = (int64_t)psc_now(psc_thread_clock(others->thread))};
    PSC_EACH (clock, &others->earlier) {
        const int64_t time = (int64_t)psc_now(*clock);
        times.others += time ? time : long_time;
    }
    return times;
}

static struct psc_cpu_times times_now(const struct psc_other_threads *others, bool is_begin)
{
    PSC_KEEP_ERRNO();
    return others->is_inherited ? times_of_earlier(others) : times_of_process(others->thread, is_begin);
}

/* Opening */

struct listing {
    struct psc_other_threads *others;
    int error;
};

static bool list_thread(void *context, pid_t thread)
{
    struct listing *listing = context;
    if (thread != listing->others->thread && !psc_is_own_thread(getpid(), thread))
        listing->error = psc_array_push(&listing->others->earlier, psc_thread_clock(thread));
    return !listing->error;
}

static bool list_if_child(void *context, pid_t process)
{
    struct listing *listing = context;
    if (psc_is_child(process))
        listing->error = psc_array_push(&listing->others->earlier, psc_process_clock(process));
    return !listing->error;
}

int psc_other_threads_open(struct psc_other_threads *others, const struct psc_event_set *set)
{
    const psc_config *config = set->plan->config;
    others->has_latecomers = counts_processes(config) && config->child_threads && has_new_threads(set);
    others->thread = psc_counts_calling_thread(config) && set->groups.count ? gettid() : 0;
    others->is_inherited = config->child_threads;
    others->earlier.count = 0;
    struct listing listing = {others, 0};
    if (others->thread && others->is_inherited) {
        psc_each_task_id("/proc/self/task", list_thread, &listing);
        if (!listing.error && psc_is_child(0))
            psc_each_task_id("/proc", list_if_child, &listing);
    }
    return listing.error;
}

void psc_other_threads_release(struct psc_other_threads *others)
{
    psc_array_release(&others->earlier);
    *others = (struct psc_other_threads){0};
}

bool psc_other_threads_include_caller(const struct psc_other_threads *others)
{
    const clockid_t caller = psc_thread_clock(gettid());
    PSC_EACH (clock, &others->earlier) {
        if (*clock == caller)
            return false;
    }
    return others->is_inherited;
}

/* Judging */

static struct psc_cpu_times whole_span(const struct psc_other_threads *others)
{
    return (struct psc_cpu_times){others->before.own + others->end.own - others->begin.own,
                                  others->before.others + others->end.others - others->begin.others};
}

void psc_other_threads_begin(struct psc_other_threads *others, bool accumulates)
{
    others->before = accumulates ? whole_span(others) : (struct psc_cpu_times){0};
    if (others->thread)
        others->begin = others->end = others->lap = times_now(others, true);
}

/* Once the counted thread is gone, its time cannot be told from the rest: the last look stands. */
void psc_other_threads_end(struct psc_other_threads *others)
{
    const struct psc_cpu_times now = others->thread ? times_now(others, false) : others->end;
    if (now.own && others->begin.own)
        others->end = now;
}

static const char *note_for(const struct psc_other_threads *others, struct psc_cpu_times span)
{
    if (span.others <= NEGLIGIBLE_NANOSECONDS || (double)span.others <= negligible_share * (double)span.own)
        return NULL;
    return others->is_inherited ? "this thread only, and those that it started: older threads or children "
                                  "worked meanwhile; set existing_threads to count the threads"
                                : "this thread only: other threads or children worked meanwhile; set "
                                  "existing_threads and child_threads to count them";
}

const char *psc_other_threads_note(const struct psc_other_threads *others)
{
    return note_for(others, whole_span(others));
}

const char *psc_other_threads_lap_note(struct psc_other_threads *others)
{
    const struct psc_cpu_times span = {others->end.own - others->lap.own,
                                       others->end.others - others->lap.others};
    others->lap = others->end;
    return note_for(others, span);
}

const char *psc_new_threads_note(const struct psc_other_threads *others, const struct psc_event_set *set)
{
    const psc_config *config = set->plan->config;
    if (others->has_latecomers)
        return "the target created threads while its events were being opened, and they may not be counted; "
               "count its cgroup, or count it from its start";
    if (counts_processes(config) && !config->child_threads && has_new_threads(set))
        return "threads created after open are not counted; set child_threads to include them";
    return NULL;
}
