/* A region's rows for its threads: those that entered it, those that worked meanwhile, and the rest together.
 */
#include "region/values.h"

#include "count/usage_group.h"

#include <string.h>

static const struct psc_count_plan *const plan = &psc_regions.settings.plan;
static const struct psc_event_list *const evlist = &psc_regions.settings.evlist;

/* Of the busiest thread's CPU time: one with less has only waited, or does something else. */
static const double idle_share = 0.02;

/* On a virtual machine, task-clock includes the time that the hypervisor took, and a thread's account does
 * not. */
static const double stolen_share = 0.1;

/* Of an event's rate in all calls: calls with less do not tell whose work the rest was. */
static const double least_typical_rate = 0.1;

static struct psc_process_thread *add_row(const struct psc_region_evaluation *found,
                                          struct psc_process_region *region, const char *name, pid_t tid)
{
    const struct psc_process_thread row = {
        .api = {.name = psc_strset_intern(found->strings, name), .tid = tid ? tid : PSC_UNKNOWN}};
    if (!row.api.name || psc_array_push(&region->by_thread, row) < 0)
        return NULL;
    struct psc_process_thread *added = &region->by_thread.items[region->by_thread.count - 1];
    added->values.items = psc_calloc(evlist->shown.count, sizeof *added->values.items);
    added->values.capacity = evlist->shown.count;
    return added->values.items ? added : NULL;
}

/* The rows keep only what tells them apart. The notes are with the region's values. */
static void add_value(struct psc_process_thread *row, const psc_value *like, double number, psc_status status)
{
    row->values.items[row->values.count++] = (psc_value){.name = like->name,
                                                         .unit = like->unit,
                                                         .note = "",
                                                         .value = number,
                                                         .coverage = status == PSC_VALUE_EXACT,
                                                         .spread = NAN,
                                                         .status = status,
                                                         .kind = like->kind};
}

static int add_entering(const struct psc_region_evaluation *found, struct psc_process_region *region,
                        struct psc_thread_total *thread)
{
    struct psc_process_thread *row = add_row(found, region, thread->name, thread->tid);
    if (!row)
        return -ENOMEM;
    row->api.calls = thread->calls;
    row->shares_work = thread->tid && thread->calls;
    psc_counts_set_time(thread->counts, thread->time);
    const int error = psc_counts_evaluate(plan, thread->counts, found->scratch, NULL);
    PSC_EACH (entry, &evlist->shown) {
        const psc_value *value = &found->scratch[*entry];
        add_value(row, &found->own[*entry], value->value, value->status);
    }
    return error;
}

/* What the threads that did not enter have counted of an event; NaN for anything else. */
static double work_of_others(const struct psc_region_evaluation *found, size_t entry)
{
    return found->own[entry].kind == PSC_KIND_EVENT ? found->all[entry].value - found->own[entry].value : NAN;
}

/* The kernel accounts user and system time by the tick, which is too coarse for a difference. */
static enum psc_usage_field field_of(size_t entry)
{
    const enum psc_usage_field field = psc_usage_field_for(plan, entry);
    return field == USAGE_USER_TIME || field == USAGE_SYSTEM_TIME ? USAGE_NONE : field;
}

static double worker_scale(const struct psc_region_workers *workers)
{
    return workers->time && workers->time < workers->window_time
               ? (double)workers->window_time / (double)workers->time
               : 1;
}

/*
 * What turns the workers' accounts into their parts of an event's total; NaN if they cannot tell. The
 * accounts are read just outside the events, so their sum can be a little more than the events saw.
 */
static double account_scale(const struct psc_region_evaluation *found, size_t entry,
                            const struct psc_usage *sum)
{
    const struct psc_region_workers *workers = &found->shared->window.workers;
    const double others = work_of_others(found, entry);
    if (field_of(entry) == USAGE_NONE || isnan(others))
        return NAN;
    const double watched = fmax(worker_scale(workers) > 1 ? workers->watched[entry] : others,
                                (double)sum->fields[field_of(entry)]);
    if (worker_scale(workers) * watched < least_typical_rate * others)
        return NAN;
    return watched > 0 ? others / watched : 0;
}

static int add_worker(const struct psc_region_evaluation *found, struct psc_process_region *region,
                      const struct psc_worker *worker, const struct psc_usage *sum)
{
    struct psc_process_thread *row = add_row(found, region, worker->name, worker->tid);
    if (!row)
        return -ENOMEM;
    const bool is_scaled = worker_scale(&found->shared->window.workers) > 1;
    PSC_EACH (entry, &evlist->shown) {
        const double scale = account_scale(found, *entry, sum);
        if (!isnan(scale))
            add_value(row, &found->own[*entry], round(scale * (double)worker->usage.fields[field_of(*entry)]),
                      is_scaled ? PSC_VALUE_SCALED : found->all[*entry].status);
    }
    return 0;
}

/* Threads and children that began and ended within a call leave only their sum. */
static int add_rest(const struct psc_region_evaluation *found, struct psc_process_region *region,
                    const struct psc_usage *of_workers)
{
    struct psc_process_thread *row = add_row(found, region, "", 0);
    if (!row)
        return -ENOMEM;
    const bool has_workers = found->total->threads == 1 && found->shared->window.workers.sums.count;
    bool is_material = false;
    PSC_EACH (entry, &evlist->shown) {
        const enum psc_usage_field field = field_of(*entry);
        const double others = work_of_others(found, *entry);
        if (isnan(others) || (has_workers && field == USAGE_NONE))
            continue;
        const double rest = has_workers ? fmax(others - (double)of_workers->fields[field], 0) : others;
        add_value(row, &found->own[*entry], round(rest), found->all[*entry].status);
        const double least = has_workers && field == USAGE_CPU_TIME ? stolen_share : idle_share;
        is_material |= rest > least * found->all[*entry].value;
    }
    if (!is_material || worker_scale(&found->shared->window.workers) > 1) {
        psc_array_release(&row->values);
        region->by_thread.count--;
    }
    return 0;
}

static bool has_work_of_others(const struct psc_region_evaluation *found)
{
    bool has_work = false;
    PSC_EACH (entry, &evlist->shown)
        has_work |= work_of_others(found, *entry) > 0;
    return has_work;
}

/* The rows are that of the one thread that entered, and then those of the workers. */
static void find_who_shares_work(const struct psc_region_evaluation *found, struct psc_process_region *region)
{
    const struct psc_region_workers *workers = &found->shared->window.workers;
    double own = 0, most = 0;
    for (size_t i = 0; i < evlist->entries.count; i++)
        own = fmax(own, found->total->rows.items->counts[i].running);
    PSC_EACH (worker, &workers->sums)
        most = fmax(most, worker_scale(workers) * (double)worker->usage.fields[USAGE_CPU_TIME]);
    struct psc_process_thread *row = region->by_thread.items;
    row->shares_work &= own == 0 || own > idle_share * most;
    PSC_EACH (worker, &workers->sums)
        (++row)->shares_work = worker_scale(workers) * (double)worker->usage.fields[USAGE_CPU_TIME] >
                               idle_share * fmax(own, most);
}

static int compare_threads(const void *a, const void *b)
{
    const unsigned one = (unsigned)((const struct psc_thread_total *)a)->tid - 1; /* 0 comes last */
    const unsigned other = (unsigned)((const struct psc_thread_total *)b)->tid - 1;
    return (one > other) - (one < other);
}

int psc_region_evaluate_threads(const struct psc_region_evaluation *found, struct psc_process_region *region)
{
    struct psc_region_total *total = found->total;
    qsort(total->rows.items, total->rows.count, sizeof *total->rows.items, compare_threads);
    int error = 0;
    PSC_EACH (thread, &total->rows)
        error = error ? error : add_entering(found, region, thread);
    if (error || total->threads > 1 || !has_work_of_others(found))
        return error;

    const struct psc_worker_list *workers = &found->shared->window.workers.sums;
    struct psc_usage sum = {0};
    PSC_EACH (worker, workers) {
        for (size_t i = 0; i < USAGE_NONE; i++)
            sum.fields[i] += worker->usage.fields[i];
    }
    PSC_EACH (worker, workers)
        error = error ? error : add_worker(found, region, worker, &sum);
    if (!error && found->leads_with_all)
        find_who_shares_work(found, region);
    return error ? error : add_rest(found, region, &sum);
}
