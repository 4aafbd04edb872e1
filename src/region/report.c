#include "region/report.h"

#include "base/number.h"
#include "metric/metric.h"

#include <inttypes.h>
#include <string.h>

/* Processes usually list the same values in the same order, so `guess` is usually right. */
static struct summary_value *find_value(const struct summary *summary, const char *name, size_t guess)
{
    if (guess < summary->values.count && strcmp(summary->values.items[guess].total.name, name) == 0)
        return &summary->values.items[guess];
    PSC_EACH (value, &summary->values) {
        if (strcmp(value->total.name, name) == 0)
            return value;
    }
    return NULL;
}

static void add_to_total(psc_value *total, const psc_value *more)
{
    psc_value_take_worse_standing(total, more);
    if (total->kind != PSC_KIND_TIME) {
        total->value += more->value;
        total->raw += more->raw;
    } else if (!(more->value <= total->value)) {
        total->value = more->value;
        total->raw = more->raw;
    }
}

static void add_to_spread(struct summary_value *value, const struct figure *figure, int64_t rank)
{
    psc_region_value *spread = &value->outline;
    const double total = figure->total.value;
    spread->min = fmin(spread->min, figure->min);
    spread->max = fmax(spread->max, figure->max);
    if (!psc_value_is_known(&figure->total))
        return;
    if (!(total <= spread->process_max))
        spread->max_rank = rank;
    spread->process_min = fmin(spread->process_min, total);
    spread->process_max = fmax(spread->process_max, total);
    spread->process_mean = value->known++ ? spread->process_mean + total : total; /* divided at the end */
}

static int add_figure(struct summary *summary, const struct figure *figure, size_t position, int64_t rank)
{
    struct summary_value *value = find_value(summary, figure->total.name, position);
    if (value &&
        (strcmp(value->total.unit, figure->total.unit) != 0 || value->total.kind != figure->total.kind))
        return psc_fail(
            EINVAL, "cannot combine '%s' of the region '%s': its unit or kind differs between the reports",
            figure->total.name, summary->outline.name);
    if (value) {
        add_to_total(&value->total, &figure->total);
    } else {
        const psc_region_value unknown = {NULL, NAN, NAN, NAN, NAN, NAN, NAN, PSC_UNKNOWN};
        if (psc_array_push(&summary->values,
                           (struct summary_value){unknown, figure->total, .is_hidden = true}) < 0)
            return -ENOMEM;
        value = &summary->values.items[summary->values.count - 1];
    }

    value->is_hidden &= figure->is_hidden;
    add_to_spread(value, figure, rank);
    return 0;
}

/* `names` numbers the regions as `summaries` holds them. */
static int add_region(psc_region_report *report, struct psc_strset *names,
                      const struct process_region *region, int64_t rank)
{
    const int64_t added = psc_strset_add(names, region->name);
    const size_t number = (size_t)added;
    int error = added < 0 ? -ENOMEM : 0;
    if (!error && number == report->summaries.count)
        error = psc_array_push(&report->summaries, (struct summary){.outline.name = region->name});
    if (error)
        return error;

    struct summary *summary = &report->summaries.items[number];
    summary->outline.calls += region->calls;
    summary->outline.threads += region->threads;
    summary->outline.processes++;
    if (region->calls == 0 && summary->outline.calls > 0)
        return 0; /* it has nothing to add, and must not make the total of the others unknown */
    summary->contributors++;
    for (size_t i = 0; !error && i < region->figures.count; i++)
        error = add_figure(summary, &region->figures.items[i], i, rank);
    return error;
}

static int add_warnings(psc_region_report *report, const struct process *process)
{
    char who[PSC_MESSAGE_SIZE] = "", text[2 * PSC_MESSAGE_SIZE];
    if (report->processes.count > 1 && process->rank >= 0)
        psc_snprintf(who, sizeof who, "rank %" PRId64 ": ", process->rank);
    else if (report->processes.count > 1)
        psc_snprintf(who, sizeof who, "process %" PRId64 " on %s: ", process->pid, process->host);
    PSC_EACH (warning, &process->warnings) {
        psc_snprintf(text, sizeof text, "%s%s", who, *warning);
        if (!psc_strset_intern(&report->warnings, text))
            return -ENOMEM;
    }
    return 0;
}

static void make_unknown(psc_value *value, const char *reason)
{
    if (psc_value_is_known(value)) {
        value->status = PSC_VALUE_NOT_COUNTED;
        value->note = reason;
    }
    value->value = NAN;
    value->coverage = 0;
}

static int evaluate(psc_region_report *report, const struct summary *summary, const struct metric *metric,
                    psc_value *total)
{
    const size_t count = psc_metric_input_count(metric);
    psc_value *inputs = psc_calloc(count, sizeof *inputs);
    if (!inputs)
        return -ENOMEM;
    size_t found = 0;
    const struct summary_value *input;
    while (found < count && (input = find_value(summary, psc_metric_input(metric, found), 0)))
        inputs[found++] = input->total;

    const char *name = total->name;
    if (count > 0 && found == count)
        psc_metric_evaluate(metric, inputs, total);
    total->name = name;
    free(inputs);
    return psc_value_intern(total, &report->strings);
}

/* A metric of several processes comes from their totals, by this machine's formula. */
static int recompute_metric(psc_region_report *report, const struct summary *summary, psc_catalog **catalog,
                            psc_value *total)
{
    make_unknown(total, "its formula needs other events on this machine; merge on one like those measured");
    if (!*catalog && !(*catalog = psc_catalog_new(NULL)))
        return psc_negative_errno();
    if (!psc_catalog_has_metric(*catalog, total->name))
        return 0;
    struct metric *metric = psc_metric_new(*catalog, total->name);
    const int error = metric ? evaluate(report, summary, metric, total) : psc_negative_errno();
    psc_metric_free(metric);
    return error;
}

static int finish_summary(psc_region_report *report, struct summary *summary, psc_catalog **catalog)
{
    PSC_EACH (value, &summary->values) {
        psc_region_value *spread = &value->outline;
        spread->total = &value->total;
        spread->process_mean /= value->known ? (double)value->known : 1;
        spread->imbalance = spread->process_mean > 0 ? spread->process_max / spread->process_mean - 1 : NAN;
        if (value->known < summary->contributors)
            make_unknown(&value->total,
                         "only some of the processes counted it; give all the same PERFSCOPE_EVENTS");
    }
    int error = 0;
    PSC_EACH (value, &summary->values) {
        if (!error && value->total.kind == PSC_KIND_METRIC && summary->contributors > 1)
            error = recompute_metric(report, summary, catalog, &value->total);
    }
    return error;
}

static int compare_summaries(const void *a, const void *b)
{
    return strcmp(((const psc_region *)a)->name, ((const psc_region *)b)->name);
}

static int add_regions(psc_region_report *report, struct psc_strset *names, bool with_calls)
{
    int error = 0;
    PSC_EACH (process, &report->processes) {
        PSC_EACH (region, &process->regions) {
            if (!error && (region->calls > 0) == with_calls)
                error = add_region(report, names, region, process->rank);
        }
    }
    return error;
}

static int summarize(psc_region_report *report)
{
    struct psc_strset names = {0};
    int error = add_regions(report, &names, true);
    if (!error)
        error = add_regions(report, &names, false);
    psc_strset_release(&names);
    PSC_EACH (process, &report->processes)
        error = error ? error : add_warnings(report, process);

    psc_catalog *catalog = NULL;
    PSC_EACH (summary, &report->summaries)
        error = error ? error : finish_summary(report, summary, &catalog);
    psc_catalog_free(catalog);
    if (report->summaries.count)
        qsort(report->summaries.items, report->summaries.count, sizeof(struct summary), compare_summaries);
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

void psc_region_report_free(psc_region_report *report)
{
    if (!report)
        return;
    PSC_EACH (process, &report->processes) {
        PSC_EACH (region, &process->regions)
            psc_array_release(&region->figures);
        psc_array_release(&process->regions);
        psc_array_release(&process->warnings);
    }
    psc_array_release(&report->processes);
    PSC_EACH (summary, &report->summaries)
        psc_array_release(&summary->values);
    psc_array_release(&report->summaries);
    psc_strset_release(&report->strings);
    psc_strset_release(&report->warnings);
    free(report);
}

const psc_region *psc_region_report_at(const psc_region_report *report, size_t index)
{
    return index < report->summaries.count ? &report->summaries.items[index].outline : NULL;
}

const psc_region *psc_region_report_find(const psc_region_report *report, const char *name)
{
    if (!name)
        return psc_fail_null(EINVAL, "cannot find a region: the name is NULL");
    const psc_region *region = NULL;
    if (report->summaries.count)
        region = bsearch(&(psc_region){.name = name}, report->summaries.items, report->summaries.count,
                         sizeof(struct summary), compare_summaries);
    return region ? region : psc_fail_null(ENOENT, "the report has no region '%s'", name);
}

const psc_region_value *psc_region_value_at(const psc_region *region, size_t index)
{
    PSC_EACH (value, &((const struct summary *)region)->values) {
        if (!value->is_hidden && index-- == 0)
            return &value->outline;
    }
    return NULL;
}

const psc_region_value *psc_region_value_find(const psc_region *region, const char *name)
{
    if (!name)
        return psc_fail_null(EINVAL, "cannot find a value: the name is NULL");
    const struct summary_value *value = find_value((const struct summary *)region, name, 0);
    if (!value || value->is_hidden)
        return psc_fail_null(ENOENT, "the region '%s' has no value '%s'; list it in PERFSCOPE_EVENTS",
                             region->name, name);
    return &value->outline;
}

const char *psc_region_report_warning(const psc_region_report *report, size_t index)
{
    return index < report->warnings.strings.count ? report->warnings.strings.items[index] : NULL;
}
