/* The top functions as a table or CSV. */
#include "base/table.h"
#include "profile/profile.h"

#include <inttypes.h>
#include <string.h>

static void add_headings(struct table *table, const char *const *headings)
{
    for (; *headings; headings++, table->columns++)
        psc_table_string(table, *headings);
}

/* Takes `cell`, which is NULL if it could not be made. */
static void add_made_cell(struct table *table, char *cell)
{
    table->is_incomplete |= !cell;
    psc_table_string(table, cell ? cell : "");
    free(cell);
}

static void add_share(struct table *table, uint64_t part, uint64_t whole)
{
    if (whole)
        psc_table_number(table, "%.2f%%", 100 * psc_share(part, whole));
    else
        psc_table_number(table, "-");
}

static void add_table_row(struct table *table, const psc_profile_event *event, const psc_function *function)
{
    add_share(table, function->self, event->weight);
    add_share(table, function->total, event->has_callers ? event->weight : 0);
    psc_table_number(table, "%" PRIu64, function->self_samples);
    psc_table_string(table, psc_short_path(function->module));
    if (function->file)
        add_made_cell(table, psc_strprintf("%s:%" PRIu32, psc_short_path(function->file), function->line));
    else
        psc_table_string(table, "");
    add_made_cell(table, psc_strprintf("%s%s", function->name, function->is_inlined ? " (inlined)" : ""));
}

static void write_heading(const struct psc_event_profile *event, struct text *text)
{
    const psc_profile_event *summary = &event->summary;
    psc_plain_string(text, summary->name);
    psc_text_printf(text, ": %" PRIu64 " sample%s", summary->samples, summary->samples == 1 ? "" : "s");
    if (strcmp(summary->unit, "nanoseconds") == 0)
        psc_text_printf(text, ", %.3f s", (double)summary->weight / 1e9);
    else if (event->weighting != PSC_WEIGH_SAMPLES)
        psc_text_printf(text, ", %" PRIu64 " %s%s", summary->weight, summary->unit,
                        event->weighting == PSC_WEIGH_LATENCY ? " of latency" : "");
    psc_text_string(text, summary->user_only ? " (user space only)" : "");
    psc_text_string(text, summary->has_callers ? "\n\n" : "; totals need a recording with call stacks\n\n");
}

static int write_table(const struct psc_event_profile *event, struct text *text, const psc_output *output)
{
    write_heading(event, text);
    struct table table = {0};
    add_headings(&table,
                 (const char *[]){"self", "total", "samples", "module", "hottest line", "function", NULL});
    const size_t count = psc_rows_to_write(event, output);
    uint64_t shown = 0;
    for (size_t i = 0; i < count; i++) {
        add_table_row(&table, &event->summary, event->ranking.items[i]);
        shown += event->ranking.items[i]->self;
    }
    const int error = psc_table_write(&table, text, output);
    if (count < event->ranking.count)
        psc_text_printf(text, "and %zu more, with %.2f%%\n", event->ranking.count - count,
                        100 * psc_share(event->summary.weight - shown, event->summary.weight));
    if (event->summary.unnamed > event->summary.samples / 20)
        psc_text_printf(text,
                        "%.0f%% of the samples are in code without a name: it is stripped and has no debug "
                        "file, missing, or generated\n",
                        100 * psc_share(event->summary.unnamed, event->summary.samples));
    return error;
}

int psc_write_profile_table(const struct psc_profile_view *view, struct text *text, const psc_output *output)
{
    if (!view->count)
        psc_text_string(text, "no samples\n");
    PSC_EACH (event, view) {
        if (event != view->items)
            psc_text_char(text, '\n');
        if (write_table(event, text, output) < 0)
            return -ENOMEM;
    }
    const psc_recording_facts *facts = psc_recording_describe(view->profile->recording);
    if (facts->lost || facts->throttled)
        psc_text_printf(text, "\nrecords lost: %" PRIu64 "; times throttled: %" PRIu64 "\n", facts->lost,
                        facts->throttled);
    return 0;
}

static void add_csv_row(struct table *table, const psc_profile_event *event, const psc_function *function)
{
    psc_table_string(table, event->name);
    psc_table_string(table, function->name);
    psc_table_string(table, function->module);
    psc_table_number(table, "%" PRIu64, function->self);
    psc_table_number(table, "%" PRIu64, function->total);
    psc_table_string(table, event->unit);
    psc_table_number(table, "%" PRIu64, function->self_samples);
    psc_table_number(table, "%" PRIu64, function->total_samples);
    psc_table_string(table, function->file ? function->file : "");
    if (function->file)
        psc_table_number(table, "%" PRIu32, function->line);
    else
        psc_table_string(table, "");
    psc_table_string(table, function->is_inlined ? "true" : "false");
}

int psc_write_profile_csv(const struct psc_profile_view *view, struct text *text, const psc_output *output)
{
    struct table table = {0};
    add_headings(&table,
                 (const char *[]){"event", "function", "module", "self", "total", "unit", "self_samples",
                                  "total_samples", "file", "line", "is_inlined", NULL});
    PSC_EACH (event, view) {
        for (size_t i = 0; i < psc_rows_to_write(event, output); i++)
            add_csv_row(&table, &event->summary, event->ranking.items[i]);
    }
    return psc_table_write(&table, text, output);
}
