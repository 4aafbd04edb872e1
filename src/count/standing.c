/* From counts to values with their standing. */
#include "count/counts.h"

#include "base/number.h"

#include <string.h>

static const char *why_not_counted(const struct psc_counts *counts)
{
    if (counts->started_sets == 0)
        return "counting was never started, or never finished";
    if (!counts->has_group)
        return "its PMU does not count on this CPU or for this task";
    if (counts->is_spoiled)
        return "it lost its counter: pinned events cannot take turns, and a CPU may go offline; pin fewer "
               "events, or none";
    if (counts->has_run)
        return NULL;
    if (counts->starved > 0)
        return "other events held the counters all the time; count for longer, or count fewer events";
    if (counts->span > 0)
        return "the target never ran on the CPUs on which it is counted";
    return "the target never ran in this time";
}

static void judge_event(const struct psc_counts *counts, psc_value *value)
{
    value->raw = counts->raw;
    value->user_only = counts->is_user_only;
    const char *reason = counts->refusal ? counts->refusal : why_not_counted(counts);
    if (reason) {
        value->status = counts->refusal ? PSC_VALUE_UNAVAILABLE : PSC_VALUE_NOT_COUNTED;
        value->note = reason;
        return;
    }
    /* The estimate already covers the time of the groups that ran. It is stretched over those that starved.
     */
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

static void append_note(char *note, const char *prefix, const char *more)
{
    const size_t length = strlen(note);
    if (more && *more)
        psc_snprintf(note + length, 2 * PSC_MESSAGE_SIZE - length, "%s%s%s", length ? "; " : "", prefix,
                     more);
}

static int complete_note(const struct psc_event_list_entry *entry, const struct psc_counts *counts,
                         const struct pmu *only_on, psc_value *value, struct pool *pool)
{
    char note[2 * PSC_MESSAGE_SIZE] = "";
    append_note(note, "", value->note);
    if (value->status != PSC_VALUE_UNAVAILABLE) {
        append_note(note, "counted only on the cores of ", only_on ? only_on->name : NULL);
        append_note(note, "", counts->caveat);
        append_note(note, "", entry->event.note);
    }
    value->note = note;
    return psc_pool_adopt(pool, value);
}

static int evaluate_metric(const struct psc_event_list_entry *entry, const psc_value *values,
                           psc_value *inputs, psc_value *value, struct pool *pool)
{
    for (size_t i = 0; i < psc_metric_input_count(entry->metric); i++)
        inputs[i] = values[entry->inputs[i]];
    psc_metric_evaluate(entry->metric, inputs, value);
    value->name = entry->name;
    return pool ? psc_pool_adopt(pool, value) : 0;
}

int psc_counts_evaluate(const struct psc_count_plan *plan, const struct psc_counts *row, psc_value *values,
                        struct pool *pool)
{
    const size_t count = plan->evlist->entries.count;
    int error = 0;
    for (size_t i = 0; !error && i < count; i++) {
        const struct psc_event_list_entry *entry = &plan->evlist->entries.items[i];
        if (entry->metric) {
            error = evaluate_metric(entry, values, values + count, &values[i], pool);
            continue;
        }
        const char *unit = entry->event.unit ? entry->event.unit : "";
        values[i] = (psc_value){.name = entry->name, .unit = unit, .note = "", .value = NAN, .spread = NAN};
        if (psc_entry_is_time(entry))
            judge_time(entry, &row[i], &values[i]);
        else
            judge_event(&row[i], &values[i]);
        if (pool)
            error = complete_note(entry, &row[i], plan->only_on[i], &values[i], pool);
    }
    return error;
}
