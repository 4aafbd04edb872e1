/* Attaching a sampler to its target and to threads that join, with rings of the right size. */
#include "base/descriptor.h"
#include "sample/budget.h"
#include "sample/sampler.h"
#include "symbol/unwinder.h"
#include "target/refusal.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum { MAX_ATTEMPTS = 4 };

/* A quarter stays for the file, for counters and for other samplers. */
static size_t spare_descriptors(void)
{
    return psc_descriptors_left() / 4 * 3;
}

/* Linux 6.12 and later. */
static bool kernel_inherits_readings(void)
{
    return psc_try_dummy((struct perf_event_attr){
               .inherit = true, .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_READ}) != -EINVAL;
}

/* Inherited events can only have rings by CPU. Many threads do better with those too, given the files. */
static int resolve_target(const psc_sampler *sampler, struct psc_target *target)
{
    const psc_config *config = &sampler->config;
    const int error = psc_target_resolve(target, config, config->child_threads);
    if (error || target->places.items[0].cpu >= 0)
        return error;

    const size_t cpus = psc_host_online_cpus(psc_catalog_host(config->catalog))->count;
    const size_t events = sampler->triggers.count * (1 + sampler->settings.counters.count);
    if (target->places.count <= 8 * cpus || target->places.count * cpus * events > spare_descriptors() / 2)
        return 0;
    psc_target_release(target);
    return psc_target_resolve(target, config, true);
}

static size_t places_per_thread(const struct psc_target *target)
{
    const struct psc_target_place *places = target->places.items;
    size_t count = 1;
    while (count < target->places.count && places[count].pid == places[0].pid)
        count++;
    return count;
}

/*
 * Following a thread's children takes descriptors on every CPU. Where there are too few, the other threads
 * get one place each and are sampled alone. Returns how many those are.
 */
static size_t fit_descriptors(const psc_sampler *sampler, struct psc_target *target)
{
    const size_t cpus = places_per_thread(target), threads = target->places.count / cpus;
    const size_t events = sampler->plan.events.count, spare = spare_descriptors();
    const size_t extra = (cpus - 1) * events + 1;
    if (!sampler->config.child_threads || sampler->config.cpus || threads * (events + extra) <= spare)
        return 0;

    /* The main thread and the caller are the likeliest to start more. */
    const size_t affordable = spare > threads * events ? (spare - threads * events) / extra : 0;
    size_t followed = 0, kept = 0;
    for (size_t first = 0; first < threads * cpus; first += cpus) {
        const struct psc_target_place *places = &target->places.items[first];
        const bool is_followed =
            places->pid == places->process || places->pid == gettid() || followed + 2 < affordable;
        for (size_t i = 0; i < (is_followed ? cpus : 1); i++)
            target->places.items[kept++] = places[i];
        if (!is_followed)
            target->places.items[kept - 1].cpu = -1;
        followed += is_followed;
    }
    target->places.count = kept;
    return threads - followed;
}

static size_t count_rings(const psc_sampler *sampler, const struct psc_target *target)
{
    size_t by_thread = 0, cpus = 0;
    pid_t model = 0;
    PSC_EACH (place, &target->places) {
        by_thread += place->cpu < 0;
        if (place->cpu >= 0 && (!cpus || place->pid == model)) {
            model = place->pid;
            cpus++;
        }
    }
    return sampler->config.thread_slots && !cpus ? sampler->config.thread_slots : by_thread + cpus;
}

static enum psc_ring_load ring_load(const struct psc_sampling_plan *plan)
{
    enum psc_ring_load load = RING_OF_SAMPLES;
    PSC_EACH (event, &plan->events) {
        if (event->is_unwound && !psc_event_time_period(event))
            return RING_OF_STACKS_AT_ANY_RATE;
        if (event->is_unwound)
            load = RING_OF_TIMED_STACKS;
    }
    return load;
}

static size_t chosen_ring_pages(const psc_sampler *sampler)
{
    size_t pages = sampler->settings.options.ring_pages ? 1 : 0;
    while (pages < sampler->settings.options.ring_pages)
        pages *= 2;
    return pages;
}

static int attach_to(psc_sampler *sampler, const struct psc_target *target, size_t pages)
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

/* The size of the copy follows from each ring's, as its events are opened. */
static void ask_for_stacks(struct psc_sampling_plan *plan)
{
    PSC_EACH (event, &plan->events) {
        struct perf_event_attr *attr = &event->attr;
        if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
            continue;
        event->is_unwound = true;
        event->unwinding_registers = psc_unwinder_register_mask() & ~attr->sample_regs_user;
        attr->sample_regs_user |= event->unwinding_registers;
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    }
}

/* Fewer samples with whole stacks give truer totals than more samples with cut ones. */
static void fit_default_rates(struct psc_sampling_plan *plan, size_t ring_pages)
{
    const uint64_t highest = psc_budget_frequency(ring_pages * (size_t)getpagesize());
    PSC_EACH (event, &plan->events) {
        if (event->is_unwound && event->has_default_rate && event->source.frequency > highest)
            event->attr.sample_freq = event->source.frequency = highest;
    }
}

static int make_plan(psc_sampler *sampler, const struct psc_target *target)
{
    const struct psc_sampling_plan_inputs inputs = {
        .config = &sampler->config,
        .settings = &sampler->settings,
        .triggers = &sampler->triggers,
        .target = target,
        .values = sampler->values | sampler->settings.implied_values,
    };
    if (sampler->settings.options.exclude_user_callchain && !(inputs.values & PSC_CALLCHAIN))
        return psc_fail(EINVAL,
                        "exclude_user_callchain has no callchain to shorten; add the value PSC_CALLCHAIN");
    psc_plan_release(&sampler->plan);
    const int error = psc_plan_make(&sampler->plan, &inputs);
    if (!error && psc_settings_unwinds(&sampler->settings, sampler->plan.values))
        ask_for_stacks(&sampler->plan);
    return error;
}

static int open_target(psc_sampler *sampler, struct psc_target *target)
{
    int error = make_plan(sampler, target);
    if (error)
        return error;
    const size_t alone = fit_descriptors(sampler, target);
    sampler->evlist.smallest_ring = 0;
    sampler->ring_pages = chosen_ring_pages(sampler);
    if (!sampler->ring_pages)
        sampler->ring_pages = psc_budget_share(psc_catalog_host(sampler->config.catalog),
                                               count_rings(sampler, target), ring_load(&sampler->plan));
    fit_default_rates(&sampler->plan, sampler->ring_pages);
    sampler->run.drainer_cursor = psc_drainer_threads_started();
    if (!sampler->config.thread_slots)
        error = attach_to(sampler, target, sampler->ring_pages);
    if (error || !alone)
        return error;
    return psc_warn(&sampler->plan.warnings,
                    "%zu threads are sampled without the threads and processes that they start, for want of "
                    "descriptors; raise ulimit -n, or open the sampler before starting threads",
                    alone);
}

/* Threads that are there now, and were not in `listed`. Both lists have the same order. */
static int count_new_threads(const psc_config *config, const struct psc_target *listed, size_t *count)
{
    *count = 0;
    if (!config->child_threads || config->start_on_exec || !(config->pids || config->existing_threads))
        return 0;
    struct psc_target now;
    psc_config anywhere = *config;
    anywhere.cpus = NULL;
    const int error = psc_target_resolve(&now, &anywhere, false);
    if (error)
        return error == -ESRCH ? 0 : error;

    const struct psc_target_place *old = listed->places.items, *end = old + listed->places.count;
    PSC_EACH (place, &now.places) {
        while (old < end &&
               (old->process != place->process ? old->process < place->process : old->pid < place->pid))
            old++;
        *count += old == end || old->pid != place->pid;
    }
    psc_target_release(&now);
    return 0;
}

/*
 * A thread that starts while the events are being opened may or may not inherit them, and attaching to it
 * could sample it twice. So the whole opening is repeated.
 */
static int open_every_thread(psc_sampler *sampler)
{
    size_t new_threads = 0;
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        struct psc_target target;
        psc_evlist_release(&sampler->evlist, true);
        int error = resolve_target(sampler, &target);
        if (error)
            return error;
        error = open_target(sampler, &target);
        if (!error)
            error = count_new_threads(&sampler->config, &target, &new_threads);
        psc_target_release(&target);
        if (error || !new_threads)
            return error;
    }
    return psc_warn(&sampler->plan.warnings,
                    "%zu threads started while the sampler was being opened, and may lack samples",
                    new_threads);
}

int psc_sampler_open_events(psc_sampler *sampler)
{
    psc_config *config = &sampler->config;
    const bool inherits_readings =
        (sampler->covers_process || config->child_threads) && kernel_inherits_readings();
    sampler->evlist.inherits_readings = inherits_readings;
    if (sampler->covers_process)
        config->child_threads = inherits_readings || sampler->settings.counters.count == 0;

    psc_sampled_threads_release(&sampler->run.threads);
    const int error = open_every_thread(sampler);
    if (error || !sampler->covers_process || config->child_threads)
        return error;
    return psc_warn(&sampler->plan.warnings,
                    "threads that start after the sampler was opened have no samples: before Linux 6.12 they "
                    "cannot inherit counters; let each call psc_sampler_join(), or leave out the counters");
}

static int check_joinable(const psc_sampler *sampler)
{
    const psc_config *config = &sampler->config;
    if (sampler->state == SAMPLER_CLOSED)
        return psc_fail(EINVAL, "cannot join a sampler that is not open; call psc_sampler_open() first");
    if (config->all_processes || config->cgroup || config->cgroup_fd ||
        (config->child_threads && !config->thread_slots && !sampler->covers_process))
        return psc_fail(EINVAL, "cannot join a sampler of CPUs, a cgroup or child threads, which might then "
                                "sample the thread twice; set thread_slots instead");
    return 0;
}

static bool has_calling_thread(const psc_sampler *sampler)
{
    if (sampler->covers_process && sampler->config.child_threads)
        return true;
    const pid_t thread = gettid();
    PSC_EACH (opened, &sampler->evlist.open) {
        if ((*opened)->place.pid == thread && !(*opened)->has_ended)
            return true;
    }
    return false;
}

static int add_calling_thread(psc_sampler *sampler)
{
    const psc_config *config = &sampler->config;
    struct psc_target target;
    int error = psc_target_resolve(&target, &(psc_config){.catalog = config->catalog, .cpus = config->cpus},
                                   config->child_threads);
    if (error)
        return error;
    const bool is_planned = sampler->settings.options.ring_pages || target.places.items[0].cpu >= 0 ||
                            sampler->evlist.open.count < config->thread_slots;
    error =
        attach_to(sampler, &target,
                  is_planned ? sampler->ring_pages
                             : psc_budget_next(psc_catalog_host(config->catalog), ring_load(&sampler->plan)));
    psc_target_release(&target);
    return error;
}

int psc_sampler_add_caller(psc_sampler *sampler)
{
    struct psc_evlist *evlist = &sampler->evlist;
    int error = check_joinable(sampler);
    if (error || has_calling_thread(sampler))
        return error;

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
