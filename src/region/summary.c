/* From the regions of each process to those of all. */
#include "region/report.h"

#include "base/number.h"
#include "metric/metric.h"

#include <inttypes.h>
#include <string.h>

struct merge {
    psc_region_report *report;
    struct psc_strset names;       /* numbered as the summaries, until those are sorted */
    struct psc_strset of_children; /* see name_in_family() */
    uint64_t ranks;                /* that have a report */
    psc_catalog *catalog;
};

/* One process's region. Processes that ran at the same time have the same period, and so have all ranks. */
struct source {
    const struct psc_process_report *process;
    size_t period;
    bool children_report; /* so their work must not count in its total as well */
};

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_processes(const void *a, const void *b)
{
    const struct psc_process_report *one = a, *other = b;
    if (one->rank != other->rank)
        return compare_numbers(one->rank, other->rank);
    return one->started != other->started ? compare_numbers(one->started, other->started)
                                          : compare_numbers(one->pid, other->pid);
}

void psc_report_sort(psc_region_report *report)
{
    if (report->processes.count)
        qsort(report->processes.items, report->processes.count, sizeof *report->processes.items,
              compare_processes);
}

/* Adding a process */

/* Within a period the longest time stands for all, and the periods add up. */
static void add_time(struct psc_summary_value *value, const psc_value *more, size_t period)
{
    psc_value *total = &value->of[SCOPE_TOTAL];
    if (period != value->period && psc_value_is_known(total))
        value->earlier = *total;
    value->period = period;
    psc_value_take_worse_standing(total, more);
    if (!(value->earlier.value + more->value <= total->value)) {
        total->value = value->earlier.value + more->value;
        total->raw = value->earlier.raw + more->raw;
    }
    value->of[SCOPE_OWN] = value->of[SCOPE_ALL] = *total;
}

static void add_counts(struct psc_summary_value *value, const psc_value more[SCOPE_COUNT])
{
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        psc_value_take_worse_standing(&value->of[scope], &more[scope]);
        value->of[scope].value += more[scope].value;
        value->of[scope].raw += more[scope].raw;
    }
}

static void add_to_spread(struct psc_summary_value *value, const struct psc_process_value *more, int64_t rank)
{
    psc_region_value *spread = &value->api;
    const double total = more->of[SCOPE_TOTAL].value;
    spread->min = fmin(spread->min, more->min);
    spread->max = fmax(spread->max, more->max);
    if (!psc_value_is_known(&more->of[SCOPE_TOTAL]))
        return;
    if (!(total <= spread->process_max))
        spread->max_rank = rank;
    spread->process_min = fmin(spread->process_min, total);
    spread->process_max = fmax(spread->process_max, total);
    spread->process_mean = value->known++ ? spread->process_mean + total : total; /* divided at the end */
}

static struct psc_summary_value *new_value(struct psc_region_summary *summary,
                                           const struct psc_process_value *first, size_t period)
{
    struct psc_summary_value value = {
        .api = {NULL, NAN, NAN, NAN, NAN, NAN, NAN, PSC_UNKNOWN, NULL, NULL, NAN, NAN, NAN, NAN},
        .period = period,
        .is_hidden = true};
    memcpy(value.of, first->of, sizeof value.of);
    return psc_array_push(&summary->values, value) < 0 ? NULL
                                                       : &summary->values.items[summary->values.count - 1];
}

static int add_value(struct psc_region_summary *summary, struct psc_process_value more, size_t position,
                     const struct source *source)
{
    if (source->children_report && psc_scopes_differ(more.of)) {
        more.of[SCOPE_TOTAL] = more.of[SCOPE_ALL] = more.of[SCOPE_OWN];
        more.min = more.max = NAN;
    }
    struct psc_summary_value *value = psc_summary_find(summary, more.of->name, position);
    if (value && (strcmp(value->of->unit, more.of->unit) != 0 || value->of->kind != more.of->kind))
        return psc_fail(
            EINVAL, "cannot combine '%s' of the region '%s': its unit or kind differs between the reports",
            more.of->name, summary->api.name);
    if (value && more.of->kind == PSC_KIND_TIME)
        add_time(value, more.of, source->period);
    else if (value)
        add_counts(value, more.of);
    else if (!(value = new_value(summary, &more, source->period)))
        return -ENOMEM;
    value->is_hidden &= more.is_hidden;
    add_to_spread(value, &more, source->process->rank);
    return 0;
}

enum { FAMILY_NAME_SIZE = 2 * PSC_MESSAGE_SIZE };

/* What stands for a region in the process `pid` of the host that `process` ran on. */
static const char *name_in_family(char name[FAMILY_NAME_SIZE], const struct psc_process_report *process,
                                  int64_t pid, const struct psc_process_region *region)
{
    psc_snprintf(name, FAMILY_NAME_SIZE, "%" PRId64 " %.255s %s", pid, process->host, region->name);
    return name;
}

static int add_calls_and_threads(struct merge *merge, const struct psc_process_report *process,
                                 const struct psc_process_region *region)
{
    psc_region_report *report = merge->report;
    const int64_t number = psc_strset_add(&merge->names, region->name);
    const struct psc_region_summary fresh = {.api.name = region->name, .last_rank = PSC_UNKNOWN};
    if (number < 0 ||
        ((size_t)number == report->summaries.count && psc_array_push(&report->summaries, fresh) < 0))
        return -ENOMEM;
    struct psc_region_summary *summary = &report->summaries.items[number];
    summary->api.calls += region->calls;
    summary->api.threads += region->threads;
    summary->api.processes++;
    summary->ranks += process->rank != summary->last_rank;
    summary->last_rank = process->rank;
    PSC_EACH (thread, &region->by_thread) {
        if (psc_array_push(&summary->threads, thread) < 0)
            return -ENOMEM;
    }
    char name[FAMILY_NAME_SIZE];
    const bool may_have_parent = report->processes.count > 1 && process->parent > 0 && region->calls;
    return !may_have_parent || psc_strset_intern(&merge->of_children,
                                                 name_in_family(name, process, process->parent, region))
               ? 0
               : -ENOMEM;
}

static int add_values(struct merge *merge, struct source source, const struct psc_process_region *region)
{
    struct psc_region_summary *summary =
        &merge->report->summaries.items[psc_strset_find(&merge->names, region->name)];
    if (region->calls == 0 && summary->api.calls > 0)
        return 0; /* it has nothing to add, and must not make the total of the others unknown */
    char name[FAMILY_NAME_SIZE];
    source.children_report =
        merge->of_children.strings.count &&
        psc_strset_find(&merge->of_children,
                        name_in_family(name, source.process, source.process->pid, region)) != PSC_MAP_NONE;
    summary->contributors++;
    int error = 0;
    for (size_t i = 0; !error && i < region->values.count; i++)
        error = add_value(summary, region->values.items[i], i, &source);
    return error;
}

static int add_warnings(psc_region_report *report, const struct psc_process_report *process)
{
    char who[PSC_MESSAGE_SIZE] = "";
    if (report->processes.count > 1 && process->rank >= 0)
        psc_snprintf(who, sizeof who, "rank %" PRId64 ": ", process->rank);
    else if (report->processes.count > 1)
        psc_snprintf(who, sizeof who, "process %" PRId64 " on %s: ", process->pid, process->host);
    int error = 0;
    PSC_EACH (warning, &process->warnings)
        error = error ? error : psc_report_warn(report, NULL, "%s%s", who, *warning);
    return error;
}

static int add_processes(struct merge *merge)
{
    int error = 0;
    int64_t last_rank = PSC_UNKNOWN, period_end = INT64_MIN;
    PSC_EACH (process, &merge->report->processes) {
        merge->ranks += process->rank != last_rank;
        last_rank = process->rank;
        PSC_EACH (region, &process->regions)
            error = error ? error : add_calls_and_threads(merge, process, region);
    }
    struct source source = {0};
    PSC_EACH (process, &merge->report->processes) {
        source.process = process;
        source.period += !merge->ranks && process->started > period_end;
        const int64_t end = process->written < 0 ? INT64_MAX : process->written;
        period_end = end > period_end ? end : period_end;
        PSC_EACH (region, &process->regions)
            error = error ? error : add_values(merge, source, region);
        error = error ? error : add_warnings(merge->report, process);
    }
    return error;
}

/* What follows from the sums */

static int evaluate(psc_region_report *report, const struct psc_region_summary *summary,
                    const struct psc_metric *metric, psc_value of[SCOPE_COUNT])
{
    const size_t count = psc_metric_input_count(metric);
    psc_value *inputs = psc_calloc(count, sizeof *inputs);
    int error = inputs ? 0 : -ENOMEM;
    for (int scope = 0; !error && scope < SCOPE_COUNT; scope++) {
        size_t found = 0;
        const struct psc_summary_value *input;
        while (found < count && (input = psc_summary_find(summary, psc_metric_input(metric, found), 0)))
            inputs[found++] = input->of[scope];
        const char *name = of[scope].name;
        if (count > 0 && found == count)
            psc_metric_evaluate(metric, inputs, &of[scope]);
        of[scope].name = name;
        error = psc_value_intern(&of[scope], &report->strings);
    }
    free(inputs);
    return error;
}

/* A metric of several processes comes from their totals, by this machine's formula. */
static int recompute_metric(struct merge *merge, const struct psc_region_summary *summary,
                            psc_value of[SCOPE_COUNT])
{
    for (int scope = 0; scope < SCOPE_COUNT; scope++)
        psc_value_make_unknown(
            &of[scope], "its formula needs other events on this machine; merge on one like those measured");
    if (!merge->catalog && !(merge->catalog = psc_catalog_new(NULL)))
        return psc_negative_errno();
    if (!psc_catalog_has_metric(merge->catalog, of->name))
        return 0;
    struct psc_metric *metric = psc_metric_new(merge->catalog, of->name);
    const int error = metric ? evaluate(merge->report, summary, metric, of) : psc_negative_errno();
    psc_metric_free(metric);
    return error;
}

static double imbalance(double max, double mean)
{
    return mean > 0 ? fmax(max / mean - 1, 0) : NAN;
}

/* A rank that never entered the region has counted 0 in it, though a ratio of that is no number. */
static void finish_process_spread(struct psc_summary_value *value, uint64_t idle_ranks)
{
    psc_region_value *spread = &value->api;
    if (!value->known)
        return;
    if (value->of->kind == PSC_KIND_METRIC)
        idle_ranks = 0;
    if (idle_ranks)
        spread->process_min = 0;
    spread->process_mean /= (double)(value->known + idle_ranks);
    spread->imbalance = imbalance(spread->process_max, spread->process_mean);
}

static void find_thread_spread(const struct psc_region_summary *summary, struct psc_summary_value *value)
{
    double min = NAN, max = NAN, sum = 0, count = 0;
    const psc_region_thread *last = NULL;
    bool has_several = false; /* in one process */
    PSC_EACH (thread, &summary->threads) {
        const psc_value *share =
            psc_process_thread_find(*thread, value->of->name, (size_t)(value - summary->values.items));
        if (!(*thread)->shares_work || !share || !psc_value_is_known(share))
            continue;
        const psc_region_thread *api = &(*thread)->api;
        has_several |= last && last->pid == api->pid && last->rank == api->rank;
        last = api;
        min = fmin(min, share->value);
        max = fmax(max, share->value);
        sum += share->value;
        count++;
    }
    if (!has_several)
        return;
    value->api.thread_min = min;
    value->api.thread_mean = sum / count;
    value->api.thread_max = max;
    value->api.thread_imbalance = imbalance(max, sum / count);
}

static int finish_summary(struct merge *merge, struct psc_region_summary *summary)
{
    PSC_EACH (value, &summary->values) {
        value->api.total = &value->of[SCOPE_TOTAL];
        value->api.own = &value->of[SCOPE_OWN];
        value->api.all_threads = &value->of[SCOPE_ALL];
        finish_process_spread(value, summary->ranks ? merge->ranks - summary->ranks : 0);
        find_thread_spread(summary, value);
        for (int scope = 0; value->known < summary->contributors && scope < SCOPE_COUNT; scope++)
            psc_value_make_unknown(
                &value->of[scope],
                "only some of the processes counted it; give all the same PERFSCOPE_EVENTS");
    }
    int error = 0;
    PSC_EACH (value, &summary->values) {
        if (!error && value->of->kind == PSC_KIND_METRIC && summary->contributors > 1)
            error = recompute_metric(merge, summary, value->of);
    }
    return error;
}

static int compare_summaries(const void *a, const void *b)
{
    return strcmp(((const psc_region *)a)->name, ((const psc_region *)b)->name);
}

static int summarize(psc_region_report *report)
{
    struct merge merge = {.report = report};
    int error = add_processes(&merge);
    PSC_EACH (summary, &report->summaries)
        error = error ? error : finish_summary(&merge, summary);
    psc_strset_release(&merge.names);
    psc_strset_release(&merge.of_children);
    psc_catalog_free(merge.catalog);
    if (report->summaries.count)
        qsort(report->summaries.items, report->summaries.count, sizeof *report->summaries.items,
              compare_summaries);
    return error;
}

psc_region_report *psc_report_finish(psc_region_report *report, int error)
{
    if (!error)
        error = summarize(report);
    if (!error)
        return report;
    psc_region_report_free(report);
    errno = -error;
    return NULL;
}
