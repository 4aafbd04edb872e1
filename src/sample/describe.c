/* What a recording has to know before its first sample. */
#include "sample/rewrite.h"
#include "sample/run.h"
#include "sample/snapshot.h"

#include <unistd.h>

static int describe_event(const struct psc_run *run, size_t index, uint64_t *ids)
{
    const struct psc_sampling_plan *plan = run->evlist->plan;
    const struct psc_planned_event *event = &plan->events.items[index];
    size_t id_count = 0;
    PSC_EACH (opened, &run->evlist->open) {
        if ((*opened)->descriptors[index].fd >= 0)
            ids[id_count++] = (*opened)->descriptors[index].id;
    }
    ids[id_count++] = psc_alias_of(index);

    struct perf_event_attr attr = event->attr;
    if (plan->counters.count == 0) /* no record has this format, and an older perf would not know it */
        attr.read_format = PERF_FORMAT_ID;
    const struct psc_builder_event description = {
        .attr = &attr,
        .name = event->name,
        .counter = event->role == ROLE_COUNTER ? event->name : NULL,
        .ids = ids,
        .id_count = id_count,
        .unwinding_registers = event->unwinding_registers,
    };
    return psc_recorder_add_event(run->recorder, &description);
}

static int describe_plan(const struct psc_run *run)
{
    const struct psc_sampling_plan *plan = run->evlist->plan;
    uint64_t *ids = psc_calloc(run->evlist->open.count + 1, sizeof *ids);
    int error = ids ? 0 : -ENOMEM;
    for (size_t i = 0; !error && i < plan->events.count; i++)
        error = describe_event(run, i, ids);
    free(ids);
    for (size_t i = 0; !error && i < plan->counters.count; i++)
        error = psc_builder_add_counter(run->builder, &plan->counters.items[i].column);
    return error;
}

static struct psc_snapshot snapshot_of(const struct psc_run *run)
{
    const uint64_t values = run->evlist->plan->values;
    return (struct psc_snapshot){
        .builder = run->builder,
        .has_data_mappings = (values & PSC_DATA_MAPPING_VALUES) != 0,
        .has_cgroups = (values & PSC_CGROUP) != 0,
    };
}

static bool sees_kernel(const struct psc_sampling_plan *plan)
{
    PSC_EACH (event, &plan->events) {
        if (event->role == ROLE_TRIGGER && !event->attr.exclude_kernel)
            return true;
    }
    return false;
}

static bool is_first_of_process(const struct psc_evlist *evlist, size_t index)
{
    for (size_t i = index; i-- > 0;) {
        if (evlist->open.items[i]->place.process == evlist->open.items[index]->place.process)
            return false;
    }
    return true;
}

/* A program that waits for its exec has no code yet that matters, and -1 has no one map to scan. */
static int describe_process(struct psc_run *run, pid_t process)
{
    struct psc_snapshot snapshot = snapshot_of(run);
    const bool needs_rescan =
        process != -1 && (!run->evlist->config->start_on_exec || psc_run_misses_mappings(run));
    if (needs_rescan && !(snapshot.scanned = psc_rescan_add(&run->rescan, process)))
        return -ENOMEM;
    if (process == -1)
        run->latest_task = psc_latest_task();
    const int error = psc_snapshot_process(&snapshot, process);
    if (error || process == -1 || !run->may_have_children || !run->evlist->config->child_threads)
        return error;
    snapshot.scanned = NULL;
    return psc_snapshot_descendants(&snapshot, process);
}

static int describe_target(struct psc_run *run)
{
    const struct psc_evlist *evlist = run->evlist;
    const struct psc_snapshot snapshot = snapshot_of(run);
    int error = sees_kernel(evlist->plan) ? psc_snapshot_kernel(&snapshot) : 0;
    run->knows_own_process = run->needs_aliases = false;
    for (size_t i = 0; !error && i < evlist->open.count; i++) {
        const pid_t process = evlist->open.items[i]->place.process;
        evlist->open.items[i]->is_late = false;
        run->knows_own_process |= process == evlist->drainer->process;
        if (is_first_of_process(evlist, i))
            error = describe_process(run, process);
    }

    return error;
}

int psc_run_describe(struct psc_run *run)
{
    run->recorder = psc_recorder_new(psc_catalog_host(run->evlist->config->catalog), run->settings,
                                     run->evlist->plan->values);
    if (!run->recorder)
        return psc_negative_errno();
    run->builder = psc_recorder_builder(run->recorder);
    const int error = describe_plan(run);
    return error ? error : describe_target(run);
}

int psc_run_describe_young_processes(struct psc_run *run)
{
    const struct psc_snapshot snapshot = snapshot_of(run);
    const pid_t latest = run->latest_task;
    run->latest_task = 0;
    return psc_snapshot_young_processes(&snapshot, latest);
}

int psc_run_admit(struct psc_run *run, size_t first)
{
    for (size_t i = first; i < run->evlist->open.count; i++)
        run->evlist->open.items[i]->is_late = true;
    run->needs_aliases = run->evlist->plan->events.count > 1;

    const struct psc_snapshot snapshot = snapshot_of(run);
    if (run->knows_own_process)
        return psc_snapshot_thread(&snapshot, getpid(), gettid(), run->round_time);
    const int error = describe_process(run, getpid());
    run->knows_own_process = !error;
    return error;
}
