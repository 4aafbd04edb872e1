/* From a counter to its results. */
#include "count/counter.h"

#include "base/guard.h"
#include "base/number.h"

#include <sys/utsname.h>

/* The rows of counts behind a result: the total first, then one for each part. */
struct count_rows {
    psc_counter *counter;
    struct psc_counts *rows;
    size_t part_count;
};

static struct psc_counts *row_at(const struct count_rows *table, size_t index)
{
    return table->rows + index * table->counter->evlist.entries.count;
}

static int check_readable(const psc_counter *counter)
{
    if (!counter)
        return psc_refuse_null("counter");
    if (!counter->has_plan)
        return psc_fail(EINVAL, "cannot read the counter: it has not been opened; %s",
                        *counter->failure ? counter->failure : "start and stop it first");
    return psc_counter_check_process(counter, "read");
}

static int add_slot(const psc_counter *counter, struct psc_slot *slot, struct psc_counts *total,
                    struct psc_counts *parts)
{
    if (slot)
        psc_slot_add_earlier(slot, &counter->evlist, total, parts);
    return slot ? psc_slot_add_counts(slot, total, parts) : 0;
}

int psc_counter_read(psc_counter *counter, double *values, size_t count)
{
    int error = check_readable(counter);
    if (error)
        return error;
    const struct psc_event_list *evlist = &counter->evlist;
    if (count > evlist->shown.count)
        return psc_fail(EINVAL, "cannot read %zu values: the counter has %zu", count, evlist->shown.count);
    if (count && !values)
        return psc_fail(EINVAL, "cannot read the counter: the array for its values is NULL");

    memset(counter->counts, 0, evlist->entries.count * sizeof *counter->counts);
    for (size_t i = 0; !error && i < counter->slot_count; i++)
        error = add_slot(counter, counter->slots[i], counter->counts, NULL);
    if (!error)
        error = psc_counts_evaluate(&counter->plan, counter->counts, counter->values, NULL);
    for (size_t i = 0; !error && i < count; i++)
        values[i] = counter->values[evlist->shown.items[i]].value;
    return error;
}

static int add_slots(const struct count_rows *table)
{
    psc_counter *counter = table->counter;
    if (!counter->config.thread_slots)
        return add_slot(counter, &counter->whole, row_at(table, 0), row_at(table, 1));

    int error = 0;
    for (size_t i = 0; !error && i < counter->slot_count; i++) {
        error = add_slot(counter, counter->slots[i], row_at(table, 1 + i), NULL);
        psc_counts_merge(&counter->evlist, row_at(table, 0), row_at(table, 1 + i));
    }
    return error;
}

static psc_result_scope scope_of_part(const psc_counter *counter, size_t index)
{
    if (!counter->config.thread_slots)
        return counter->whole.set.parts.items[index];
    const struct psc_slot *slot = counter->slots[index];
    psc_result_scope scope = slot && slot->set.plan ? slot->set.parts.items[0] : PSC_WHOLE_SCOPE;
    scope.cpu = PSC_UNKNOWN;
    scope.slot = (int32_t)index;
    return scope;
}

/* Metrics see the counts before they are divided. */
static int fill_values(const struct count_rows *table, size_t row, double per, psc_result *result)
{
    const psc_counter *counter = table->counter;
    psc_result *filled = row ? &result->parts[row - 1] : result;
    const int error =
        psc_counts_evaluate(&counter->plan, row_at(table, row), counter->values, &result->strings);
    for (size_t i = 0; !error && i < filled->count; i++) {
        filled->values[i] = counter->values[counter->evlist.shown.items[i]];
        if (filled->values[i].kind != PSC_KIND_METRIC)
            filled->values[i].value /= per;
        if (isnan(filled->cpu_seconds) &&
            psc_entry_is_clock(&counter->evlist.entries.items[counter->evlist.shown.items[i]]))
            filled->cpu_seconds = filled->values[i].value / 1e9;
    }
    if (row)
        filled->scope = scope_of_part(counter, row - 1);
    if (filled->scope.name && !(filled->scope.name = psc_strset_intern(&result->strings, filled->scope.name)))
        return -ENOMEM;
    return error;
}

/* Wall time and the events of a package are the same whichever threads are counted. */
static bool depends_on_threads(const struct psc_event_list *evlist, const struct psc_event_list_entry *entry)
{
    for (size_t i = 0; entry->metric && i < psc_metric_input_count(entry->metric); i++) {
        if (depends_on_threads(evlist, &evlist->entries.items[entry->inputs[i]]))
            return true;
    }
    const struct psc_event *event = &entry->event;
    return event->cpu_time || (event->encodings.count && event->encodings.items->pmu->kind != PMU_PACKAGE);
}

/* A warning is also in the note of each value that it concerns, so that every format carries it. */
static int warn_of_threads(const psc_counter *counter, const char *warning, bool is_one_thread,
                           psc_result *result)
{
    const struct psc_event_list *evlist = &counter->evlist;
    int error = 0;
    for (size_t i = 0; warning && !error && i < (1 + result->part_count) * result->count; i++) {
        psc_value *value = &result->values[i]; /* those of the parts follow */
        if (!psc_value_is_known(value) ||
            !depends_on_threads(evlist, &evlist->entries.items[evlist->shown.items[i % result->count]]))
            continue;
        value->this_thread_only = is_one_thread;
        error = psc_value_add_note(value, warning, &result->strings);
        if (!error)
            error = psc_warn(&result->warnings, "%s", warning);
    }
    return error;
}

static int warn_of_others(psc_counter *counter, bool is_lap, psc_result *result)
{
    struct psc_other_threads *others = &counter->others;
    if (!others->thread)
        return counter->whole.set.groups.count
                   ? warn_of_threads(counter, psc_new_threads_note(others, &counter->whole.set), false,
                                     result)
                   : 0;
    psc_counter_look_at_others(counter);
    return warn_of_threads(
        counter, is_lap ? psc_other_threads_lap_note(others) : psc_other_threads_note(others), true, result);
}

static int warn_of_running_slots(const psc_counter *counter, psc_result *result)
{
    size_t running = 0, first = 0;
    for (size_t i = 0; i < counter->config.thread_slots; i++) {
        if (counter->slots[i] && psc_slot_is_running(counter->slots[i]) && running++ == 0)
            first = i;
    }
    char warning[128];
    psc_snprintf(warning, sizeof warning,
                 "slots that were not stopped are counted up to now: %zu of %u, first slot %zu", running,
                 counter->config.thread_slots, first);
    return running ? psc_result_add_warning(result, warning) : 0;
}

static int name_machine(const psc_counter *counter, psc_result *result)
{
    const psc_host_facts *host = psc_host_describe(psc_catalog_host(counter->config.catalog));
    struct utsname names = {0};
    char machine[256];
    uname(&names);
    psc_snprintf(machine, sizeof machine, "%s x%d on %s", host->cpu_name, host->cpu_count, names.nodename);
    result->machine = psc_strset_intern(&result->strings, machine);
    return result->machine ? 0 : -ENOMEM;
}

static int fill(const struct count_rows *table, double per, bool is_lap, psc_result *result)
{
    psc_counter *counter = table->counter;
    uint64_t elapsed = 0;
    int error = is_lap ? psc_slot_add_lap(&counter->whole, row_at(table, 0), row_at(table, 1), &elapsed)
                       : add_slots(table);
    for (size_t row = 0; !error && row <= table->part_count; row++)
        error = fill_values(table, row, per, result);
    for (size_t i = 0; is_lap && counter->evlist.has_time && i <= result->part_count; i++)
        result[i].scope.elapsed = (double)elapsed / 1e9; /* the parts follow the whole */
    if (!error && !is_lap)
        error = name_machine(counter, result);
    if (!error)
        error = warn_of_others(counter, is_lap, result);
    return error ? error : warn_of_running_slots(counter, result);
}

static psc_result *make_result(psc_counter *counter, double per, bool is_lap)
{
    PSC_DEFER_CANCEL();
    if (!(per > 0) || isinf(per))
        return psc_fail_null(EINVAL, "cannot divide the result: the divisor must be a number above 0; pass 1 "
                                     "for the counts themselves");
    if (check_readable(counter) < 0)
        return NULL;

    const size_t slots = counter->config.thread_slots;
    struct count_rows table = {.counter = counter,
                               .part_count = slots ? slots : counter->whole.set.parts.count};
    table.rows = psc_calloc((1 + table.part_count) * counter->evlist.entries.count, sizeof *table.rows);
    psc_result *result = table.rows ? psc_result_new(counter->evlist.shown.count, table.part_count) : NULL;
    const int error = result ? fill(&table, per, is_lap, result) : -ENOMEM;
    free(table.rows);
    if (!error)
        return result;
    psc_result_free(result);
    errno = -error;
    return NULL;
}

psc_result *psc_counter_result(psc_counter *counter, double per)
{
    return make_result(counter, per, false);
}

psc_result *psc_counter_lap(psc_counter *counter, double per)
{
    if (!counter)
        return make_result(counter, per, true);
    if (counter->config.thread_slots)
        return psc_fail_null(EINVAL, "cannot take a lap: the counter has slots; use psc_counter_result()");
    if (!psc_slot_is_running(&counter->whole))
        return psc_fail_null(EINVAL, "cannot take a lap: the counter is not running; start it first");
    return make_result(counter, per, true);
}
