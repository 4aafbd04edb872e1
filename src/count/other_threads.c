#include "count/other_threads.h"

#include "base/clock.h"

#include <pthread.h>
#include <sys/stat.h>

enum { FEW_THREADS = 8 };

/* Of the opener's CPU time: other threads that took less are not worth a warning. */
static const double negligible_share = 0.01;

static bool counts_processes(const psc_config *config)
{
    return config->pid_count || config->existing_threads;
}

static bool counts_only_opener(const psc_config *config)
{
    return !counts_processes(config) && !config->tid_count && !config->all_processes && !config->cgroup &&
           !config->cgroup_fd;
}

/* Of this process, a sampler's included; 0 if that is not known. */
static long count_all_threads(void)
{
    struct stat tasks;
    return stat("/proc/self/task", &tasks) == 0 ? (long)tasks.st_nlink - 2 : 0;
}

static long count_other_threads(const psc_config *config)
{
    long count = count_all_threads();

    /* Among a few, it is worth reading their names: the others may all be a sampler's. */
    const psc_config everyone = {.catalog = config->catalog, .existing_threads = true};
    struct target target;
    if (count > 1 && count <= FEW_THREADS && psc_target_resolve(&target, &everyone, false) == 0) {
        count = (long)target.places.count;
        psc_target_release(&target);
    }
    return count > 1 ? count - 1 : 0;
}

/* Threads that have come and gone leave only their CPU time. The order of the reads errs towards none. */
static bool have_others_run(const struct psc_other_threads *others)
{
    const uint64_t process_time = psc_now(CLOCK_PROCESS_CPUTIME_ID);
    const uint64_t opener_time = psc_now(others->opener_clock); /* 0 once it is gone */
    const double all = (double)process_time - (double)others->process_time;
    return opener_time && all > (1 + negligible_share) * (double)(opener_time - others->opener_time);
}

static bool has_new_threads(const struct psc_event_set *set)
{
    struct target now;
    if (psc_target_resolve(&now, set->plan->config, false) < 0)
        return false;
    bool has_new = false;
    PSC_EACH (place, &now.places)
        has_new = has_new || !psc_event_set_has_listed(set, place->pid);
    psc_target_release(&now);
    return has_new;
}

void psc_other_threads_init(struct psc_other_threads *others, const struct psc_event_set *set)
{
    const psc_config *config = set->plan->config;
    *others = (struct psc_other_threads){0};
    if (counts_processes(config)) {
        others->has_latecomers = config->child_threads && has_new_threads(set);
    } else if (counts_only_opener(config)) {
        others->other_threads = count_other_threads(config);
        pthread_getcpuclockid(pthread_self(), &others->opener_clock);
        others->opener_time = psc_now(others->opener_clock);
        others->process_time = psc_now(CLOCK_PROCESS_CPUTIME_ID);
    }
}

static bool has_had_children(const struct psc_other_threads *others, const struct psc_event_set *set)
{
    const psc_config *config = set->plan->config;
    if (counts_processes(config))
        return has_new_threads(set);
    if (!counts_only_opener(config))
        return false;
    return count_all_threads() > 1 ? count_other_threads(config) > 0 : have_others_run(others);
}

int psc_other_threads_warn(const struct psc_other_threads *others, const struct psc_event_set *set,
                           struct warnings *warnings)
{
    if (set->groups.count == 0)
        return 0; /* wall time belongs to no thread */
    const long count = others->other_threads;
    if (count)
        return psc_warn(warnings,
                        "the process had %ld other thread%s at open, which %s not counted; set "
                        "existing_threads to include %s",
                        count, count == 1 ? "" : "s", count == 1 ? "is" : "are", count == 1 ? "it" : "them");
    if (others->has_latecomers)
        return psc_warn(warnings, "the target created threads while its events were being opened, and they "
                                  "may not be counted; count its cgroup, or count it from its start");
    if (!set->plan->config->child_threads && has_had_children(others, set))
        return psc_warn(warnings,
                        "threads created after open are not counted; set child_threads to include them");
    return 0;
}
