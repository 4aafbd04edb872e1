/* Attaching a sampler to its target and to threads that join, with rings of the right size. */
#include "sample/budget.h"
#include "sample/sampler.h"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* Inherited events can only have rings by CPU. Many threads do better with those too, given the files. */
static int resolve_target(const psc_sampler *sampler, struct target *target)
{
    const psc_config *config = &sampler->config;
    const int error = psc_target_resolve(target, config, config->child_threads);
    if (error || target->places.items[0].cpu >= 0)
        return error;

    const size_t cpus = psc_host_online_cpus(psc_catalog_host(config->catalog))->count;
    const size_t events = sampler->triggers.count * (1 + sampler->settings.counters.count);
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    if (target->places.count <= 8 * cpus || target->places.count * cpus * events > files.rlim_cur / 4)
        return 0;
    psc_target_release(target);
    return psc_target_resolve(target, config, true);
}

static size_t count_rings(const psc_sampler *sampler, const struct target *target)
{
    const struct place *places = target->places.items;
    if (places[0].cpu < 0)
        return sampler->config.thread_slots ? sampler->config.thread_slots : target->places.count;
    size_t cpus = 1;
    while (cpus < target->places.count && places[cpus].pid == places[0].pid)
        cpus++;
    return cpus;
}

static size_t chosen_ring_pages(const psc_sampler *sampler)
{
    size_t pages = sampler->settings.options.ring_pages ? 1 : 0;
    while (pages < sampler->settings.options.ring_pages)
        pages *= 2;
    return pages;
}

static int attach_to(psc_sampler *sampler, const struct target *target, size_t pages)
{
    const int error = psc_evlist_add(&sampler->evlist, target, pages);
    const size_t obtained = sampler->evlist.smallest_ring;
    if (error || obtained == chosen_ring_pages(sampler) ||
        obtained * (size_t)getpagesize() >= PSC_SAFE_RING_BYTES)
        return error;
    return psc_warn(
        &sampler->plan.warnings,
        "rings have shrunk to %zu pages to fit the locked memory that is left, and may lose samples; "
        "raise ulimit -l or kernel.perf_event_mlock_kb",
        obtained);
}

int psc_sampler_open_events(psc_sampler *sampler)
{
    struct target target;
    int error = resolve_target(sampler, &target);
    if (error)
        return error;

    const struct plan_inputs inputs = {
        .config = &sampler->config,
        .settings = &sampler->settings,
        .triggers = &sampler->triggers,
        .target = &target,
        .values = sampler->values | sampler->settings.implied_values,
    };
    psc_plan_release(&sampler->plan);
    error = psc_plan_make(&sampler->plan, &inputs);

    sampler->evlist.smallest_ring = 0;
    sampler->ring_pages = chosen_ring_pages(sampler);
    if (!sampler->ring_pages)
        sampler->ring_pages =
            psc_budget_share(psc_catalog_host(sampler->config.catalog), count_rings(sampler, &target));
    sampler->run.drainer_cursor = psc_drainer_threads_started();
    if (!error && !sampler->config.thread_slots)
        error = attach_to(sampler, &target, sampler->ring_pages);
    psc_target_release(&target);
    return error;
}

static int check_joinable(const psc_sampler *sampler)
{
    const psc_config *config = &sampler->config;
    if (sampler->state == SAMPLER_CLOSED)
        return psc_fail(EINVAL, "cannot join a sampler that is not open; call psc_sampler_open() first");
    if (config->all_processes || config->cgroup || config->cgroup_fd ||
        (config->child_threads && !config->thread_slots))
        return psc_fail(EINVAL, "cannot join a sampler of CPUs, a cgroup or child threads, which might then "
                                "sample the thread twice; set thread_slots instead");
    return 0;
}

static int add_calling_thread(psc_sampler *sampler)
{
    const psc_config *config = &sampler->config;
    struct target target;
    int error = psc_target_resolve(&target, &(psc_config){.catalog = config->catalog, .cpus = config->cpus},
                                   config->child_threads);
    if (error)
        return error;
    const bool is_planned = sampler->settings.options.ring_pages || target.places.items[0].cpu >= 0 ||
                            sampler->evlist.open.count < config->thread_slots;
    error = attach_to(sampler, &target,
                      is_planned ? sampler->ring_pages : psc_budget_next(psc_catalog_host(config->catalog)));
    psc_target_release(&target);
    return error;
}

int psc_sampler_add_caller(psc_sampler *sampler)
{
    struct psc_evlist *evlist = &sampler->evlist;
    const pid_t thread = gettid();
    int error = check_joinable(sampler);
    if (error)
        return error;
    PSC_EACH (opened, &evlist->open) {
        if ((*opened)->place.pid == thread && !(*opened)->has_ended)
            return 0;
    }

    const size_t first = evlist->open.count;
    error = add_calling_thread(sampler);
    if (!error && sampler->run.builder) /* which start makes before the state changes */
        error = psc_run_admit(&sampler->run, first);
    if (!error && sampler->state == SAMPLER_RUNNING)
        error = psc_evlist_control(evlist, first, PERF_EVENT_IOC_ENABLE);
    while (error && evlist->open.count > first)
        psc_evlist_remove(evlist, evlist->open.count - 1);
    return error;
}
