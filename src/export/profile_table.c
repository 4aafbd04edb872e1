/* The ranking of a profile as a table or CSV. */
#include "base/table.h"
#include "export/profile.h"

#include <inttypes.h>
#include <string.h>

/* Shown if the profile has one of `keys`; always for 0. */
struct heading {
    const char *text;
    unsigned keys;
};

static void add_headings(struct psc_table *table, const struct heading *headings, unsigned keys)
{
    for (; headings->text; headings++) {
        if (!headings->keys || headings->keys & keys) {
            psc_table_string(table, headings->text);
            table->columns++;
        }
    }
}

/* Takes `cell`, which is NULL if it could not be made. */
static void add_made_cell(struct psc_table *table, char *cell)
{
    table->is_incomplete |= !cell;
    psc_table_string(table, cell ? cell : "");
    free(cell);
}

static void add_share(struct psc_table *table, uint64_t part, uint64_t whole)
{
    if (whole)
        psc_table_number(table, "%.2f%%", 100 * psc_share(part, whole));
    else
        psc_table_number(table, "-");
}

static void add_id(struct psc_table *table, int32_t id)
{
    if (id >= 0)
        psc_table_number(table, "%" PRId32, id);
    else
        psc_table_string(table, "");
}

static void add_context(struct psc_table *table, unsigned keys, const psc_function *row, const char *no_label)
{
    if (keys & PSC_KEYS_WITH_COMMAND)
        psc_table_string(table, row->command);
    if (keys & PSC_KEY_PROCESS)
        add_id(table, row->process_id);
    if (keys & PSC_KEY_THREAD)
        add_id(table, row->thread_id);
    if (keys & PSC_KEY_CPU)
        add_id(table, row->cpu_id);
    if (keys & PSC_KEY_LABEL)
        psc_table_string(table, row->label ? row->label : no_label);
}

static void add_table_row(struct psc_table *table, unsigned keys, const psc_profile_event *event,
                          const psc_function *row)
{
    add_share(table, row->self, event->weight);
    if (keys & PSC_KEY_TOTAL)
        add_share(table, row->total, event->has_callers ? event->weight : 0);
    psc_table_number(table, "%" PRIu64, row->self_samples);
    add_context(table, keys, row, "[no label]");
    if (keys & PSC_KEY_MODULE)
        psc_table_string(table, psc_short_path(row->module));
    if (row->file)
        add_made_cell(table, psc_strprintf("%s:%" PRIu32, psc_short_path(row->file), row->line));
    else if (keys & (PSC_KEY_FUNCTION | PSC_KEY_LINE))
        psc_table_string(table, keys & PSC_KEY_LINE ? "[unknown]" : "");
    if (keys & PSC_KEY_FUNCTION)
        add_made_cell(table, psc_strprintf("%s%s", row->name, row->is_inlined ? " (inlined)" : ""));
}

static void write_heading(const psc_profile *profile, const struct psc_event_profile *event,
                          struct psc_text *text)
{
    const psc_profile_event *summary = &event->summary;
    psc_plain_string(text, summary->name);
    psc_text_printf(text, ": %" PRIu64, summary->samples);
    if (summary->samples != event->recorded_samples)
        psc_text_printf(text, " of %" PRIu64, event->recorded_samples);
    psc_text_string(text, event->recorded_samples == 1 ? " sample" : " samples");
    if (strcmp(summary->unit, "nanoseconds") == 0)
        psc_text_printf(text, ", %.3f s of CPU time", (double)summary->weight / 1e9);
    else if (event->weighting != PSC_WEIGH_SAMPLES)
        psc_text_printf(text, ", %" PRIu64 " %s%s", summary->weight, summary->unit,
                        event->weighting == PSC_WEIGH_LATENCY ? " of latency" : "");
    if (summary->last_time - summary->first_time >= 1000000)
        psc_text_printf(text, " in %.3f s of wall time",
                        (double)(summary->last_time - summary->first_time) / 1e9);
    psc_text_string(text, summary->user_only ? " (user space only)" : "");
    psc_text_string(text, summary->has_callers || profile->excludes_callers
                              ? "\n"
                              : "; totals need a recording with call stacks\n");
    if (profile->callers_of || profile->callees_of) {
        psc_text_string(text, profile->callers_of ? "callers of " : "called by ");
        psc_plain_string(text, profile->callers_of ? profile->callers_of : profile->callees_of);
        psc_text_string(text, profile->callers_of ? ": each row has its time under that caller\n"
                                                  : ": each row has the time of those calls\n");
    }
    psc_text_char(text, '\n');
}

static void write_footer(const psc_profile_event *summary, unsigned keys, struct psc_text *text)
{
    if (keys & PSC_KEY_FUNCTION && summary->unnamed > summary->samples / 20)
        psc_text_printf(text,
                        "%.0f%% of the samples are in code without a name: it is stripped and has no debug "
                        "file, missing, or generated\n",
                        100 * psc_share(summary->unnamed, summary->samples));
    if (summary->truncated > summary->samples / 100)
        psc_text_printf(text,
                        "%.0f%% of the stacks are cut before their thread's start, so totals are too low\n",
                        100 * psc_share(summary->truncated, summary->samples));
}

static int write_table(const psc_profile *profile, const struct psc_event_profile *event,
                       struct psc_text *text, const psc_output *output)
{
    const unsigned keys = profile->keys | (profile->excludes_callers ? 0 : PSC_KEY_TOTAL);
    const struct heading headings[] = {{"self", 0},
                                       {"total", PSC_KEY_TOTAL},
                                       {"samples", 0},
                                       {"command", PSC_KEYS_WITH_COMMAND},
                                       {"process", PSC_KEY_PROCESS},
                                       {"thread", PSC_KEY_THREAD},
                                       {"cpu", PSC_KEY_CPU},
                                       {"label", PSC_KEY_LABEL},
                                       {"module", PSC_KEY_MODULE},
                                       {keys & PSC_KEY_LINE   ? "line"
                                        : profile->callers_of ? "calls at"
                                                              : "hottest line",
                                        PSC_KEY_FUNCTION | PSC_KEY_LINE},
                                       {"function", PSC_KEY_FUNCTION},
                                       {0}};
    struct psc_table table = {0};
    write_heading(profile, event, text);
    add_headings(&table, headings, keys);
    const size_t count = psc_rows_to_write(event, output);
    for (size_t i = 0; i < count; i++)
        add_table_row(&table, keys, &event->summary, event->ranking.items[i]);
    const int error = psc_table_write(&table, text, output);

    uint64_t hidden = 0;
    for (size_t i = count; i < event->ranking.count; i++)
        hidden += event->ranking.items[i]->self;
    if (count < event->ranking.count)
        psc_text_printf(text, "and %zu more, with %.2f%%\n", event->ranking.count - count,
                        100 * psc_share(hidden, event->summary.weight));
    write_footer(&event->summary, keys, text);
    return error;
}

static void write_remarks(const psc_recording *recording, struct psc_text *text)
{
    const char *method = psc_recording_describe(recording)->method, *remark;
    if (method) {
        psc_text_string(text, "sampling method: ");
        psc_plain_string(text, method);
        psc_text_char(text, '\n');
    }
    for (size_t i = 0; (remark = psc_recording_remark(recording, i)); i++) {
        psc_plain_string(text, remark);
        psc_text_char(text, '\n');
    }
}

int psc_write_profile_table(const struct psc_profile_view *view, struct psc_text *text,
                            const psc_output *output)
{
    write_remarks(view->profile->recording, text);
    if (!view->count)
        psc_text_string(text, "no samples\n");
    PSC_EACH (event, view) {
        if (event != view->items)
            psc_text_char(text, '\n');
        if (write_table(view->profile, event, text, output) < 0)
            return -ENOMEM;
    }
    const psc_recording_facts *facts = psc_recording_describe(view->profile->recording);
    if (facts->lost || facts->throttled)
        psc_text_printf(text, "\nrecords lost: %" PRIu64 "; times throttled: %" PRIu64 "\n", facts->lost,
                        facts->throttled);
    return 0;
}

static void add_csv_row(struct psc_table *table, unsigned keys, const psc_profile_event *event,
                        const psc_function *row)
{
    psc_table_string(table, event->name);
    psc_table_string(table, row->name);
    psc_table_string(table, row->module);
    psc_table_number(table, "%" PRIu64, row->self);
    psc_table_number(table, "%" PRIu64, row->total);
    psc_table_string(table, event->unit);
    psc_table_number(table, "%" PRIu64, row->self_samples);
    psc_table_number(table, "%" PRIu64, row->total_samples);
    psc_table_string(table, row->file ? row->file : "");
    if (row->file)
        psc_table_number(table, "%" PRIu32, row->line);
    else
        psc_table_string(table, "");
    psc_table_string(table, row->is_inlined ? "true" : "false");
    add_context(table, keys, row, "");
}

int psc_write_profile_csv(const struct psc_profile_view *view, struct psc_text *text,
                          const psc_output *output)
{
    static const struct heading headings[] = {{"event", 0},
                                              {"function", 0},
                                              {"module", 0},
                                              {"self", 0},
                                              {"total", 0},
                                              {"unit", 0},
                                              {"self_samples", 0},
                                              {"total_samples", 0},
                                              {"file", 0},
                                              {"line", 0},
                                              {"is_inlined", 0},
                                              {"command", PSC_KEYS_WITH_COMMAND},
                                              {"process_id", PSC_KEY_PROCESS},
                                              {"thread_id", PSC_KEY_THREAD},
                                              {"cpu_id", PSC_KEY_CPU},
                                              {"label", PSC_KEY_LABEL},
                                              {0}};
    struct psc_table table = {0};
    add_headings(&table, headings, view->profile->keys);
    PSC_EACH (event, view) {
        for (size_t i = 0; i < psc_rows_to_write(event, output); i++)
            add_csv_row(&table, view->profile->keys, &event->summary, event->ranking.items[i]);
    }
    return psc_table_write(&table, text, output);
}
