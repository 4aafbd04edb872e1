/* From counts to values with their standing. */
#include "count/counts.h"

#include "base/ascii.h"
#include "base/number.h"

#include <string.h>

static const char never_there[] = "the target never ran on the CPUs on which it is counted";

static const char *why_not_counted(const struct psc_counts *counts)
{
    if (counts->started_sets == 0)
        return "counting was never started, or never finished";
    if (!counts->has_group)
        return "its PMU does not count on this CPU or for this task";
    if (counts->was_dropped)
        return psc_dropped_note;
    if (counts->is_spoiled && counts->stand_in)
        return "a task has ended, and the kernel's accounts of it are gone; stop counting before it ends";
    if (counts->is_spoiled)
        return "it lost its counter: pinned events cannot take turns, and a CPU may go offline; pin fewer "
               "events, or none";
    if (counts->has_run)
        return NULL;
    if (counts->starved > 0)
        return "other events held the counters all the time; count for longer, or count fewer events";
    if (counts->span > 0)
        return never_there;
    return "the target never ran in this time";
}

static void judge_event(const struct psc_counts *counts, psc_value *value)
{
    value->raw = counts->raw;
    value->user_only = counts->is_user_only;
    value->source = (uint8_t)counts->source;
    value->run_time = (uint64_t)counts->running;
    const char *reason = counts->refusal ? counts->refusal : why_not_counted(counts);
    if (reason) {
        value->status = counts->refusal ? PSC_VALUE_UNAVAILABLE : PSC_VALUE_NOT_COUNTED;
        value->note = reason;
        return;
    }
    /* The estimate covers the time of the groups that ran. It is extrapolated to those that never did. */
    const double covered = counts->running + counts->missed, due = covered + counts->starved;
    const double whole = fmax(due, counts->span);
    value->value = counts->starved > 0 && covered > 0 ? counts->estimate * due / covered : counts->estimate;
    value->coverage = whole > 0 ? counts->running / whole : 1;
    if (due > counts->running) {
        value->status = PSC_VALUE_SCALED;
        value->note =
            "it took turns on the counters, and is extrapolated; count fewer events for exact values";
    } else if (value->coverage < 1) {
        value->note = "the target also ran on CPUs on which it is not counted; that time is not extrapolated";
    }
}

static void judge_time(const struct psc_event_list_entry *entry, const struct psc_counts *counts,
                       psc_value *value)
{
    value->kind = PSC_KIND_TIME;
    if (counts->started_sets == 0) {
        value->status = PSC_VALUE_NOT_COUNTED;
        value->note = why_not_counted(counts);
        return;
    }
    value->raw = counts->raw;
    value->value = psc_entry_time(entry, counts->raw);
    value->coverage = 1;
}

static int add_note(psc_value *value, const char *prefix, const char *more, struct psc_strset *strings)
{
    if (!more || !*more)
        return 0;
    char *note = psc_strprintf("%s%s", prefix, more);
    const int error = note ? psc_value_add_note(value, note, strings) : -ENOMEM;
    free(note);
    return error;
}

static bool has_sampling_settings(const struct psc_event *event)
{
    const struct psc_event_encoding *encoding = event->encodings.items;
    return event->encodings.count &&
           (encoding->period || encoding->frequency || encoding->precise_ip || encoding->highest_precision);
}

static int complete_note(const struct psc_event_list_entry *entry, const struct psc_counts *counts,
                         const struct psc_pmu *only_on, psc_value *value, struct psc_strset *strings)
{
    char from[32];
    psc_snprintf(from, sizeof from, "from %s: ", psc_value_source_name(counts->source));
    const char *const notes[][2] = {
        {from, counts->stand_in},
        {"counted only on the cores of ", only_on ? only_on->name : NULL},
        {"", only_on ? "`taskset` keeps a program on those" : NULL},
        {"", counts->caveat},
        {"", entry->event.note},
        {"", has_sampling_settings(&entry->event) ? "a period or precision changes only samples, not a count"
                                                  : NULL},
    };
    int error = psc_value_intern(value, strings);
    for (size_t i = 0; !error && value->status != PSC_VALUE_UNAVAILABLE && i < PSC_COUNT_OF(notes); i++)
        error = add_note(value, notes[i][0], notes[i][1], strings);
    return error;
}

/* Such as cpu_core/cycles/, with which a formula asks for a part of the work on purpose. */
static bool names_core_type(const struct psc_event_list_entry *entry)
{
    return entry->event.encodings.count == 1 && entry->event.encodings.items->pmu->kind == PMU_CORE &&
           psc_after(entry->typed, entry->event.encodings.items->pmu->name) && strchr(entry->typed, '/');
}

/* The core types on which all of a metric's core events count, leaving aside those that name one. ~0 if there
 * are no others. */
static unsigned common_core_types(const struct psc_event_list *evlist,
                                  const struct psc_event_list_entry *metric, const struct psc_counts *row)
{
    unsigned types = ~0U;
    for (size_t i = 0; i < psc_metric_input_count(metric->metric); i++) {
        const size_t input = metric->inputs[i];
        if (row[input].core_types && !names_core_type(&evlist->entries.items[input]))
            types &= row[input].core_types;
    }
    return types;
}

/* Beside events of all cores, the time on the other cores is no gap in it: nothing of its kind happened then.
 */
static void take_as_part(psc_value *input, const struct psc_counts *counts)
{
    const bool was_elsewhere =
        input->status == PSC_VALUE_NOT_COUNTED && why_not_counted(counts) == never_there;
    if (input->status != PSC_VALUE_EXACT && !was_elsewhere)
        return;
    input->status = PSC_VALUE_EXACT;
    input->value = was_elsewhere ? 0 : input->value;
    input->coverage = 1;
    input->note = "";
}

/* Misses of the big cores over the loads of all cores would be no ratio of anything. */
static void narrow_to_core_types(psc_value *input, const struct psc_counts *counts, unsigned types)
{
    if (!types || !(counts->core_types & ~types) || !(counts->estimate > 0))
        return;
    double estimate = 0;
    for (size_t i = 0; i < COUNTED_CORE_TYPES; i++)
        estimate += types >> i & 1 ? counts->estimate_on[i] : 0;
    input->value *= estimate / counts->estimate;
}

/* A preset that adds up events stands for an event. Counts that took turns can have a difference below 0. */
static void take_as_event(psc_value *value, const psc_value *first_input)
{
    value->kind = PSC_KIND_EVENT;
    if (!psc_value_is_known(value))
        return;
    value->value = fmax(value->value, 0);
    value->raw = (uint64_t)(value->value * value->coverage);
    value->run_time = first_input->run_time;
}

static int evaluate_metric(const struct psc_event_list *evlist, const struct psc_event_list_entry *entry,
                           const struct psc_counts *row, const psc_value *values, psc_value *inputs,
                           psc_value *value, struct psc_strset *strings)
{
    const unsigned types = common_core_types(evlist, entry, row);
    const size_t count = psc_metric_input_count(entry->metric);
    for (size_t i = 0; i < count; i++) {
        inputs[i] = values[entry->inputs[i]];
        if (!names_core_type(&evlist->entries.items[entry->inputs[i]]))
            narrow_to_core_types(&inputs[i], &row[entry->inputs[i]], types);
        else if (types != ~0U)
            take_as_part(&inputs[i], &row[entry->inputs[i]]);
    }
    psc_metric_evaluate(entry->metric, inputs, value);
    value->name = entry->name;
    if (psc_metric_is_count(entry->metric))
        take_as_event(value, inputs);
    int error = strings ? psc_value_intern(value, strings) : 0;
    for (size_t i = 0; strings && !error && psc_value_is_known(value) && i < count; i++)
        error = psc_value_add_note(value, inputs[i].note, strings);
    return error;
}

int psc_counts_evaluate(const struct psc_count_plan *plan, const struct psc_counts *row, psc_value *values,
                        struct psc_strset *strings)
{
    const size_t count = plan->evlist->entries.count;
    int error = 0;
    for (size_t i = 0; !error && i < count; i++) {
        const struct psc_event_list_entry *entry = &plan->evlist->entries.items[i];
        if (entry->metric) {
            error = evaluate_metric(plan->evlist, entry, row, values, values + count, &values[i], strings);
            continue;
        }
        const char *unit = entry->event.unit ? entry->event.unit : "";
        values[i] = (psc_value){.name = entry->name,
                                .unit = unit,
                                .note = "",
                                .value = NAN,
                                .spread = NAN,
                                .status = PSC_VALUE_EXACT};
        if (psc_entry_is_time(entry))
            judge_time(entry, &row[i], &values[i]);
        else
            judge_event(&row[i], &values[i]);
        if (strings)
            error = complete_note(entry, &row[i], plan->only_on[i], &values[i], strings);
    }
    return error;
}
