/* From a counter to its results. */
#include "count/counter.h"

/* The rows of counts behind a result: the total first, then one for each part. */
struct sheet {
    psc_counter *counter;
    struct psc_counts *rows;
    size_t part_count;
};

static struct psc_counts *row_at(const struct sheet *sheet, size_t index)
{
    return sheet->rows + index * sheet->counter->evlist.entries.count;
}

static int check_readable(const psc_counter *counter)
{
    if (!counter->has_plan)
        return psc_fail(EINVAL, "cannot read the counter: it has not been opened; start and stop it first");
    return psc_counter_check_process(counter, "read");
}

static int add_slot(const psc_counter *counter, struct psc_slot *slot, struct psc_counts *total,
                    struct psc_counts *parts)
{
    if (slot && slot->earlier)
        psc_counts_merge(&counter->evlist, total, slot->earlier);
    return slot ? psc_slot_add_counts(slot, total, parts) : 0;
}

int psc_counter_read(psc_counter *counter, double *values, size_t count)
{
    const struct psc_event_list *evlist = &counter->evlist;
    if (count > evlist->shown.count)
        return psc_fail(EINVAL, "cannot read %zu values: the counter has %zu", count, evlist->shown.count);
    int error = check_readable(counter);
    if (error)
        return error;

    memset(counter->counts, 0, evlist->entries.count * sizeof *counter->counts);
    for (size_t i = 0; !error && i < counter->slot_count; i++)
        error = add_slot(counter, counter->slots[i], counter->counts, NULL);
    if (!error)
        error = psc_counts_evaluate(&counter->plan, counter->counts, counter->values, NULL);
    for (size_t i = 0; !error && i < count; i++)
        values[i] = counter->values[evlist->shown.items[i]].value;
    return error;
}

static int add_slots(const struct sheet *sheet)
{
    psc_counter *counter = sheet->counter;
    if (!counter->config.thread_slots)
        return add_slot(counter, &counter->whole, row_at(sheet, 0), row_at(sheet, 1));

    int error = 0;
    for (size_t i = 0; !error && i < counter->slot_count; i++) {
        error = add_slot(counter, counter->slots[i], row_at(sheet, 1 + i), NULL);
        psc_counts_merge(&counter->evlist, row_at(sheet, 0), row_at(sheet, 1 + i));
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
static int fill_values(const struct sheet *sheet, size_t row, double per, psc_result *result)
{
    const psc_counter *counter = sheet->counter;
    psc_result *filled = row ? &result->parts[row - 1] : result;
    const int error =
        psc_counts_evaluate(&counter->plan, row_at(sheet, row), counter->values, &result->strings);
    for (size_t i = 0; !error && i < filled->count; i++) {
        filled->values[i] = counter->values[counter->evlist.shown.items[i]];
        if (filled->values[i].kind != PSC_KIND_METRIC)
            filled->values[i].value /= per;
    }
    if (row)
        filled->scope = scope_of_part(counter, row - 1);
    return error;
}

static int warn_of_running_slots(const psc_counter *counter, struct warnings *warnings)
{
    size_t running = 0, first = 0;
    for (size_t i = 0; i < counter->config.thread_slots; i++) {
        if (counter->slots[i] && psc_slot_is_running(counter->slots[i]) && running++ == 0)
            first = i;
    }
    if (running == 0)
        return 0;
    return psc_warn(warnings, "slots that were not stopped are counted up to now: %zu of %u, first slot %zu",
                    running, counter->config.thread_slots, first);
}

static int fill(const struct sheet *sheet, double per, bool is_lap, psc_result *result)
{
    psc_counter *counter = sheet->counter;
    uint64_t elapsed = 0;
    int error = is_lap ? psc_slot_add_lap(&counter->whole, row_at(sheet, 0), row_at(sheet, 1), &elapsed)
                       : add_slots(sheet);
    for (size_t row = 0; !error && row <= sheet->part_count; row++)
        error = fill_values(sheet, row, per, result);
    if (is_lap && counter->evlist.has_time)
        result->scope.elapsed = (double)elapsed / 1e9;
    if (!error)
        error = psc_other_threads_warn(&counter->others, &counter->whole.set, &result->warnings);
    return error ? error : warn_of_running_slots(counter, &result->warnings);
}

static psc_result *make_result(psc_counter *counter, double per, bool is_lap)
{
    if (!(per > 0) || isinf(per))
        return psc_fail_null(EINVAL, "cannot divide the result: the divisor must be a number above 0; pass 1 "
                                     "for the counts themselves");
    if (check_readable(counter) < 0)
        return NULL;

    const size_t slots = counter->config.thread_slots;
    struct sheet sheet = {.counter = counter, .part_count = slots ? slots : counter->whole.set.parts.count};
    sheet.rows = psc_calloc((1 + sheet.part_count) * counter->evlist.entries.count, sizeof *sheet.rows);
    psc_result *result = sheet.rows ? psc_result_new(counter->evlist.shown.count, sheet.part_count) : NULL;
    const int error = result ? fill(&sheet, per, is_lap, result) : -ENOMEM;
    free(sheet.rows);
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
    if (counter->config.thread_slots)
        return psc_fail_null(EINVAL, "cannot take a lap: the counter has slots; use psc_counter_result()");
    if (!psc_slot_is_running(&counter->whole))
        return psc_fail_null(EINVAL, "cannot take a lap: the counter is not running; start it first");
    return make_result(counter, per, true);
}
