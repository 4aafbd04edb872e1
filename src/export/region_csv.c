/* A region report as CSV, with one row for each region and value, so that a column can be summed. */
#include "export/region_write.h"

#include <inttypes.h>
#include <string.h>

/* A cell that is put together piece by piece. */
struct cell {
    PSC_ARRAY(char) text;
    bool has_failed;
};

static void append(struct cell *cell, const char *string)
{
    const size_t size = strlen(string) + 1;
    cell->has_failed |= psc_array_reserve(&cell->text, size) < 0 || !cell->text.items;
    if (!cell->has_failed) {
        memcpy(cell->text.items + cell->text.count, string, size);
        cell->text.count += size - 1;
    }
}

static void begin_item(struct cell *cell, const psc_output *output)
{
    if (cell->text.count)
        append(cell, (const char[]){output->list_delimiter, '\0'});
}

static void add_cell(struct psc_table *table, struct cell *cell)
{
    table->is_incomplete |= cell->has_failed;
    psc_table_string(table, cell->text.count ? cell->text.items : "");
    psc_array_release(&cell->text);
}

/* PID/TID=VALUE, with `~` before one that is scaled. */
static void add_threads(struct psc_table *table, const struct psc_region_summary *summary,
                        const struct psc_summary_value *value, const psc_output *output)
{
    struct cell cell = {0};
    PSC_EACH (thread, &summary->threads) {
        const psc_region_thread *api = &(*thread)->api;
        const psc_value *share =
            psc_process_thread_find(*thread, value->of->name, (size_t)(value - summary->values.items));
        if (!share || !psc_value_is_known(share))
            continue;
        char tid[24] = "others", item[96];
        if (api->tid >= 0)
            psc_snprintf(tid, sizeof tid, "%" PRId64, api->tid);
        psc_snprintf(item, sizeof item, "%" PRId64 "/%s=%s%.15g", api->pid, tid,
                     share->status == PSC_VALUE_SCALED ? "~" : "", share->value);
        begin_item(&cell, output);
        append(&cell, item);
    }
    add_cell(table, &cell);
}

static void add_warnings(struct psc_table *table, const psc_region_report *report, const psc_output *output)
{
    struct cell cell = {0};
    PSC_EACH (warning, &report->warnings.strings) {
        begin_item(&cell, output);
        append(&cell, *warning);
    }
    add_cell(table, &cell);
}

static void add_numbers(struct psc_table *table, const psc_region *region, const psc_region_value *value)
{
    psc_table_string(table, region->name);
    psc_table_string(table, value->total->name);
    psc_table_double(table, value->total->value);
    psc_table_standing_columns(table, value->total);
    psc_table_number(table, "%" PRIu64, region->calls);
    psc_table_number(table, "%" PRIu64, region->threads);
    psc_table_number(table, "%" PRIu64, region->processes);
    psc_table_double(table, value->min);
    psc_table_double(table, value->max);
    psc_table_double(table, value->process_min);
    psc_table_double(table, value->process_mean);
    psc_table_double(table, value->process_max);
    psc_table_double(table, value->imbalance);
    psc_table_id(table, value->max_rank);
    psc_table_string(table, value->total->note);
    psc_table_double(table, value->own->value);
    psc_table_double(table, value->all_threads->value);
    psc_table_string(table, psc_status_name(value->all_threads->status));
    psc_table_string(table,
                     value->all_threads->status > value->total->status ? value->all_threads->note : "");
    psc_table_double(table, value->thread_min);
    psc_table_double(table, value->thread_mean);
    psc_table_double(table, value->thread_max);
    psc_table_double(table, value->thread_imbalance);
}

int psc_region_write_csv(const psc_region_report *report, struct psc_text *text, const psc_output *output)
{
    static const char *const header[] = {"region",
                                         "counter",
                                         "value",
                                         "unit",
                                         "status",
                                         "coverage",
                                         "user_only",
                                         "calls",
                                         "threads",
                                         "processes",
                                         "min",
                                         "max",
                                         "process_min",
                                         "process_mean",
                                         "process_max",
                                         "imbalance",
                                         "max_rank",
                                         "note",
                                         "own",
                                         "all_threads",
                                         "all_threads_status",
                                         "all_threads_note",
                                         "thread_min",
                                         "thread_mean",
                                         "thread_max",
                                         "thread_imbalance",
                                         "by_thread",
                                         "warnings"};
    struct psc_table table = {0};
    psc_table_header(&table, header, PSC_COUNT_OF(header));
    bool is_first = true;
    PSC_EACH (summary, &report->summaries) {
        PSC_EACH (value, &summary->values) {
            if (value->is_hidden)
                continue;
            add_numbers(&table, &summary->api, &value->api);
            add_threads(&table, summary, value, output);
            if (is_first)
                add_warnings(&table, report, output);
            else
                psc_table_string(&table, "");
            is_first = false;
        }
    }
    return psc_table_write(&table, text, output);
}
