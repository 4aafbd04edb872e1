#include "region/values.h"

#include "region/overlap.h"

#include "count/usage_group.h"

#include <string.h>

static const struct psc_count_plan *const plan = &psc_regions.settings.plan;
static const struct psc_event_list *const evlist = &psc_regions.settings.evlist;

static const double material_share = 0.05; /* of a value: more of our own cost is worth saying */
static const double least_coverage = 0.9;  /* of the calls, to extrapolate the work of the others from */

static const char too_short_note[] =
    "the calls are too short to count other threads: that would cost over 1% of the region; put a region "
    "around the loop";

static bool is_event(size_t entry)
{
    return !evlist->entries.items[entry].metric && !psc_entry_is_time(&evlist->entries.items[entry]);
}

/* Notes are lists of clauses, and those of two values often share some. */
static int add_clauses(psc_value *value, const char *note, struct psc_strset *strings)
{
    char *copy = psc_strdup(note);
    int error = copy ? 0 : -ENOMEM;
    for (char *clause = copy, *end; !error && clause; clause = end ? end + strlen("; ") : NULL) {
        if ((end = strstr(clause, "; ")))
            *end = '\0';
        error = psc_value_add_note(value, clause, strings);
    }
    free(copy);
    return error;
}

/* The entering threads */

void psc_counts_set_time(struct psc_counts *row, uint64_t nanoseconds)
{
    for (size_t i = 0; i < evlist->entries.count; i++) {
        if (psc_entry_is_time(&evlist->entries.items[i]))
            row[i].raw = nanoseconds;
    }
}

/* The threads' times leave out our reads and overlap.h does not, so it gives the ratio between the two. */
static uint64_t wall_time(const struct psc_shared_region *shared, const struct psc_region_total *total)
{
    if (total->threads == 1 || !total->inside_time)
        return total->longest_time;
    const uint64_t state = shared->overlap;
    const uint64_t ongoing = psc_overlap_inside(state) ? psc_overlap_since(state, total->last_end) : 0;
    const double ratio = (double)(total->shared_time + ongoing) / (double)total->inside_time;
    return (uint64_t)fmax((double)total->longest_time, (double)total->time * fmin(ratio, 1));
}

/* What stays in a value of our own cost. Of a time, that is the error in what has been taken off. */
static double remaining_overhead(const struct psc_region_total *total, size_t entry)
{
    enum { MIN_ERROR_NANOSECONDS = 40 };
    const struct psc_read_cost *cost = &psc_regions.read_costs[entry];
    const double calls = (double)total->calls, inner_calls = (double)total->inner_calls;
    if (is_event(entry) && psc_usage_field_for(plan, entry) != USAGE_CPU_TIME)
        return calls * cost->per_call + inner_calls * cost->per_inner_call;
    const double clock_error =
        (calls + 2 * inner_calls) * fmax((double)psc_regions.clock_cost, MIN_ERROR_NANOSECONDS);
    /* The wall time bounds the CPU time only of a thread that stays on its CPU. */
    const bool has_slept = is_event(entry) && total->counts[entry].estimate < (double)total->time / 2;
    return clock_error + (has_slept ? calls * cost->per_call : 0);
}

static int add_standing(const struct psc_region_evaluation *found, size_t entry, psc_value *value)
{
    const struct psc_region_total *total = found->total;
    const double amount = is_event(entry) ? value->value : (double)total->time;
    int error = 0;
    if (!is_event(entry) && total->has_overlap_gaps) {
        value->status = PSC_VALUE_SCALED;
        value->coverage = fmin((double)total->inside_time / (double)total->time, 1);
        error = psc_value_add_note(
            value, "many threads make short calls, so how much they overlap is measured part of the time",
            found->strings);
    }
    value->includes_overhead = remaining_overhead(total, entry) > material_share * amount;
    if (!error && value->includes_overhead)
        error = psc_value_add_note(value,
                                   "the calls, or those inside them, are so short that begin and end may "
                                   "account for over 5% of it",
                                   found->strings);
    return error;
}

static int pass_standing_to_metrics(psc_value *values, struct psc_strset *strings)
{
    int error = 0;
    for (size_t i = 0; i < evlist->entries.count; i++) {
        const struct psc_event_list_entry *entry = &evlist->entries.items[i];
        const size_t inputs = entry->metric ? psc_metric_input_count(entry->metric) : 0;
        for (size_t k = 0; !error && k < inputs && psc_value_is_known(&values[i]); k++) {
            psc_value_take_worse_standing(&values[i], &values[entry->inputs[k]]);
            if (psc_value_is_known(&values[i]))
                error = add_clauses(&values[i], values[entry->inputs[k]].note, strings);
            else
                psc_value_make_unknown(&values[i], "");
        }
    }
    return error;
}

static int evaluate(const struct psc_region_evaluation *found, const struct psc_counts *row,
                    psc_value *values)
{
    int error = psc_counts_evaluate(plan, row, found->scratch, found->strings);
    memcpy(values, found->scratch, evlist->entries.count * sizeof *values);
    for (size_t i = 0; !error && i < evlist->entries.count; i++) {
        if (!evlist->entries.items[i].metric && psc_value_is_known(&values[i]))
            error = add_standing(found, i, &values[i]);
    }
    return error;
}

/* All threads */

/* The share of the region that its windows cover. */
static double window_coverage(const struct psc_region_window *window, const struct psc_region_total *total)
{
    if (window->closed.calls >= total->calls)
        return 1;
    const double share = total->time ? (double)window->closed.time / (double)total->time : 0;
    return fmin(share, 0.999);
}

/* What the others counted of each entry, with the standing of that; NaN with the reason if it is not known.
 */
static int evaluate_others(const struct psc_region_evaluation *found, psc_value *others)
{
    const struct psc_region_window *window = &found->shared->window;
    const double coverage = window_coverage(window, found->total);
    const size_t count = evlist->entries.count;
    int error =
        window->count ? psc_counts_evaluate(plan, window->process, found->scratch, found->strings) : 0;
    memcpy(others, window->count ? found->scratch : found->own, count * sizeof *others);
    if (!error && window->count)
        error = psc_counts_evaluate(plan, window->closed.entering, found->scratch, NULL);
    for (size_t i = 0; !error && i < count; i++) {
        psc_value *value = &others[i];
        const char *refusal = psc_all_threads_refusal(i);
        if (refusal)
            *value = found->own[i];
        if (refusal || !window->count || coverage < least_coverage) {
            psc_value_make_unknown(value, refusal          ? refusal
                                          : window->inside ? "some thread has been in the region ever since"
                                                           : too_short_note);
        } else if (psc_value_is_known(value)) {
            value->value = fmax(value->value - fmax(found->scratch[i].value, 0), 0) / coverage;
            value->coverage = fmin(value->coverage, coverage);
        }
        if (psc_value_is_known(value) && coverage < 1) {
            value->status = PSC_VALUE_SCALED;
            value->note = "some calls were too short to count other threads, whose work is extrapolated";
        }
    }
    return error;
}

/* The difference of two estimates, or of two sources, is no sign of another thread. */
static bool have_others_worked(const struct psc_region_evaluation *found, const psc_value *others)
{
    const struct psc_region_window *window = &found->shared->window;
    bool have_worked = psc_all_threads_have_others();
    for (size_t i = 0; window->count && i < evlist->entries.count; i++) {
        const struct psc_counts *process = &window->process[i], *entering = &window->closed.entering[i];
        have_worked |= is_event(i) && process->raw > entering->raw && process->source == entering->source &&
                       process->missed + process->starved + entering->missed + entering->starved == 0 &&
                       !isnan(others[i].value);
    }
    return have_worked;
}

static void add_to_counts(struct psc_counts *counts, double more, const struct psc_counts *process)
{
    const double covered = counts->running + counts->missed; /* the evaluation extrapolates from that */
    const double estimate = covered > 0 ? more * covered / (covered + counts->starved) : more;
    counts->estimate += estimate;
    for (size_t type = 0; process->estimate > 0 && type < COUNTED_CORE_TYPES; type++)
        counts->estimate_on[type] += estimate * process->estimate_on[type] / process->estimate;
    if (process->estimate > 0)
        counts->raw += (uint64_t)llround(more * (double)process->raw / process->estimate);
}

static int evaluate_all(const struct psc_region_evaluation *found, psc_value *others)
{
    const size_t count = evlist->entries.count;
    struct psc_counts *row = found->total->counts;
    int error = evaluate_others(found, others);
    if (error || !have_others_worked(found, others)) {
        memcpy(found->all, found->own, count * sizeof *found->all);
        return error;
    }
    for (size_t i = 0; i < count; i++) {
        if (is_event(i) && psc_value_is_known(&others[i]))
            add_to_counts(&row[i], others[i].value, &found->shared->window.process[i]);
    }
    error = evaluate(found, row, found->all);
    for (size_t i = 0; !error && i < count; i++) {
        psc_value *all = &found->all[i];
        if (!is_event(i) || !psc_value_is_known(all))
            continue;
        psc_value_take_worse_standing(all, &others[i]);
        if (psc_value_is_known(all))
            error = add_clauses(all, others[i].note, found->strings);
        else
            psc_value_make_unknown(all, "");
        error = error ? error : psc_value_intern(all, found->strings);
    }
    return error;
}

/* Into the report */

/* A sum over several threads is not one thread's, and the report shows the work of all beside it. */
static int mark_what_is_left_out(const struct psc_region_evaluation *found)
{
    int error = 0;
    for (size_t i = 0; !error && found->total->threads == 1 && i < evlist->entries.count; i++) {
        psc_value *own = &found->own[i];
        const psc_value *all = &found->all[i];
        if (!is_event(i) || !psc_value_is_known(own) || all->value <= 1.01 * own->value)
            continue;
        own->this_thread_only = true;
        error = psc_value_add_note(own, "the work of other threads and children is left out", found->strings);
        if (!error && !psc_value_is_known(all))
            error = add_clauses(own, all->note, found->strings);
    }
    return error;
}

static int add_extremes(const struct psc_region_evaluation *found, size_t entry,
                        struct psc_process_value *value)
{
    psc_value *total = &value->of[SCOPE_TOTAL];
    const struct psc_extremes *extremes = &found->total->extremes[entry];
    if (!psc_value_is_known(total) || evlist->entries.items[entry].metric)
        return 0;
    if (is_event(entry) && total->value > found->own[entry].value) {
        const struct psc_range *range = &found->shared->window.ranges[entry];
        value->min = found->total->calls == 1 ? total->value : fmin(range->min, total->value);
        value->max = found->total->calls == 1 ? total->value : fmin(range->max, total->value);
        return psc_value_add_note(total, "it includes the work of other threads and children",
                                  found->strings);
    }
    value->min = extremes->min;
    value->max = extremes->max;
    if (extremes->whole_calls >= found->total->calls)
        return 0;
    return psc_value_add_note(total, "min and max leave out the calls that were not counted in one piece",
                              found->strings);
}

static int add_value(const struct psc_region_evaluation *found, size_t entry, bool is_hidden,
                     struct psc_process_region *region)
{
    const psc_value *own = &found->own[entry], *all = &found->all[entry];
    struct psc_process_value value = {
        .of = {found->leads_with_all && psc_value_is_known(all) ? *all : *own, *own, *all},
        NAN,
        NAN,
        is_hidden};
    const int error = add_extremes(found, entry, &value);
    return error ? error : psc_array_push(&region->values, value);
}

static int add_values(const struct psc_region_evaluation *found, struct psc_process_region *region)
{
    int error = 0;
    PSC_EACH (entry, &evlist->shown)
        error = error ? error : add_value(found, *entry, false, region);
    for (size_t entry = 0; !error && entry < evlist->entries.count; entry++) {
        if (!psc_event_list_shows(evlist, entry))
            error = add_value(found, entry, true, region);
    }
    return error;
}

int psc_region_evaluate(const struct psc_shared_region *shared, struct psc_region_total *total,
                        struct psc_process_region *region, struct psc_strset *strings)
{
    const size_t count = evlist->entries.count;
    psc_value *values = psc_calloc(5 * count, sizeof *values);
    if (!values)
        return -ENOMEM;
    const struct psc_region_evaluation found = {.shared = shared,
                                                .total = total,
                                                .strings = strings,
                                                .own = values,
                                                .all = values + count,
                                                .scratch = values + 3 * count,
                                                .leads_with_all = psc_regions.counted.thread_count == 1};
    psc_counts_set_time(total->counts, wall_time(shared, total));
    int error = evaluate(&found, total->counts, found.own);
    error = error ? error : evaluate_all(&found, values + 2 * count);
    error = error ? error : mark_what_is_left_out(&found);
    error = error ? error : pass_standing_to_metrics(found.own, strings);
    error = error ? error : pass_standing_to_metrics(found.all, strings);
    error = error ? error : add_values(&found, region);
    error = error ? error : psc_region_evaluate_threads(&found, region);
    free(values);
    return error;
}
