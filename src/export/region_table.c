/* A region report for people: the regions, and then their threads. */
#include "export/region_write.h"

#include <inttypes.h>

enum { MAX_THREAD_ROWS = 16 }; /* of a region, unless details are asked for */

/* The groups of columns that would not all be empty, or the same as the total. */
struct columns {
    bool scopes, threads, processes;
};

static struct columns find_columns(const psc_region_report *report)
{
    struct columns columns = {.processes = report->processes.count > 1};
    PSC_EACH (summary, &report->summaries) {
        PSC_EACH (value, &summary->values) {
            const bool is_old = report->processes.items->written < 0;
            columns.scopes |= !value->is_hidden && !is_old && psc_scopes_differ(value->of);
            columns.threads |= !value->is_hidden && !isnan(value->api.thread_mean);
        }
    }
    return columns;
}

static void add_strings(struct psc_table *table, bool are_shown, const char *const *strings)
{
    for (; are_shown && *strings; strings++, table->columns++)
        psc_table_string(table, *strings);
}

static void add_header(struct psc_table *table, struct columns columns)
{
    add_strings(
        table, true,
        (const char *[]){"region", "calls", "threads", "counter", "total", "", "call min", "call max", NULL});
    add_strings(table, columns.scopes, (const char *[]){"own", "all threads", NULL});
    add_strings(table, columns.threads, (const char *[]){"thread imbalance", NULL});
    add_strings(
        table, columns.processes,
        (const char *[]){"process min", "process mean", "process max", "imbalance", "max rank", NULL});
    add_strings(table, true, (const char *[]){"", NULL}); /* above the standing */
}

static void add_percent(struct psc_table *table, double share)
{
    if (isfinite(share))
        psc_table_number(table, "%.1f%%", 100 * share);
    else
        psc_table_string(table, "");
}

/* Where the work of all threads is less sure than the total, its note says why. */
static void add_scopes(struct psc_table *table, const psc_value of[SCOPE_COUNT], struct psc_strset *footnotes)
{
    const psc_value *all = &of[SCOPE_ALL];
    const bool differ = psc_scopes_differ(of);
    psc_table_amount(table, differ ? of[SCOPE_OWN].value : NAN);
    if (!differ || all->status <= of[SCOPE_TOTAL].status) {
        psc_table_amount(table, differ ? all->value : NAN);
        return;
    }
    const int64_t note = psc_strset_add(footnotes, all->note) + 1;
    table->is_incomplete |= note <= 0;
    if (psc_value_is_known(all))
        psc_table_number(table, "%.6g [%" PRId64 "]", all->value, note);
    else
        psc_table_number(table, "unknown [%" PRId64 "]", note);
}

static void add_processes(struct psc_table *table, const psc_region_value *value)
{
    psc_table_amount(table, value->process_min);
    psc_table_amount(table, value->process_mean);
    psc_table_amount(table, value->process_max);
    add_percent(table, value->imbalance);
    psc_table_id(table, value->max_rank);
}

static void add_rows(struct psc_table *table, const struct psc_region_summary *summary,
                     struct columns columns, struct psc_strset *footnotes)
{
    const psc_region *region = &summary->api;
    bool is_first = true;
    PSC_EACH (value, &summary->values) {
        if (value->is_hidden)
            continue;
        psc_table_string(table, is_first ? region->name : "");
        psc_table_amount(table, is_first ? (double)region->calls : NAN);
        psc_table_amount(table, is_first ? (double)region->threads : NAN);
        psc_table_string(table, value->of->name);
        psc_table_value(table, value->api.total);
        psc_table_amount(table, value->api.min);
        psc_table_amount(table, value->api.max);
        if (columns.scopes)
            add_scopes(table, value->of, footnotes);
        if (columns.threads)
            add_percent(table, value->api.thread_imbalance);
        if (columns.processes)
            add_processes(table, &value->api);
        psc_table_standing(table, value->api.total, footnotes);
        is_first = false;
    }
}

/* Threads */

static void add_share(struct psc_table *table, const psc_value *share)
{
    if (!share)
        psc_table_string(table, "");
    else if (share->status == PSC_VALUE_SCALED)
        psc_table_number(table, fabs(share->value) >= 1e5 ? "~%.0f" : "~%.6g", share->value);
    else if (share->status == PSC_VALUE_EXACT)
        psc_table_amount(table, share->value);
    else
        psc_table_number(table, "%s", psc_status_name(share->status));
}

static void add_thread(struct psc_table *table, const struct psc_region_summary *summary,
                       const struct psc_process_thread *thread, bool has_processes)
{
    const psc_region_thread *api = &thread->api;
    psc_table_string(table, "");
    if (has_processes)
        psc_table_id(table, api->rank < 0 ? api->pid : api->rank);
    psc_table_id(table, api->tid);
    psc_table_string(table, api->tid >= 0 ? api->name
                            : api->calls  ? "(more threads)"
                                          : "(ended threads and children)");
    psc_table_amount(table, api->calls ? (double)api->calls : NAN);
    PSC_EACH (value, &summary->values) {
        if (!value->is_hidden)
            add_share(table, psc_process_thread_find(thread, value->of->name,
                                                     (size_t)(value - summary->values.items)));
    }
}

static int write_threads(const psc_region_report *report, const struct psc_region_summary *summary,
                         struct psc_text *text, const psc_output *output)
{
    const bool has_processes = report->processes.count > 1;
    const size_t count = summary->threads.count;
    const size_t shown = output->details || count <= MAX_THREAD_ROWS ? count : MAX_THREAD_ROWS;
    struct psc_table table = {0};
    add_strings(&table, true, (const char *[]){"", NULL});
    add_strings(&table, has_processes,
                (const char *[]){summary->threads.items[0]->api.rank < 0 ? "process" : "rank", NULL});
    add_strings(&table, true, (const char *[]){"thread", "name", "calls", NULL});
    PSC_EACH (value, &summary->values)
        add_strings(&table, !value->is_hidden, (const char *[]){value->of->name, NULL});
    for (size_t i = 0; i < shown; i++)
        add_thread(&table, summary, summary->threads.items[i], has_processes);

    psc_text_string(text, "\nThreads of '");
    psc_plain_string(text, summary->api.name);
    psc_text_string(text, "':\n");
    const int error = psc_table_write(&table, text, output);
    if (shown < count)
        psc_text_printf(text, "  and %zu more, which CSV and JSON list\n", count - shown);
    return error;
}

int psc_region_write_table(const psc_region_report *report, struct psc_text *text, const psc_output *output)
{
    const struct columns columns = find_columns(report);
    struct psc_table table = {0};
    struct psc_strset footnotes = {0};
    int error = 0;
    if (report->summaries.count || !report->warnings.strings.count) {
        add_header(&table, columns);
        PSC_EACH (summary, &report->summaries)
            add_rows(&table, summary, columns, &footnotes);
        error = psc_table_write_with_notes(&table, &footnotes, text, output);
    }
    PSC_EACH (summary, &report->summaries) {
        if (!error && summary->threads.count > summary->api.processes)
            error = write_threads(report, summary, text, output);
    }
    PSC_EACH (warning, &report->warnings.strings)
        psc_warning_line(text, *warning);
    return error;
}
