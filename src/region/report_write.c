#include "count/value_write.h"
#include "region/report.h"

#include <inttypes.h>

/* For people */

static void add_rank(struct table *table, int64_t rank)
{
    if (rank < 0)
        psc_table_string(table, "");
    else
        psc_table_number(table, "%" PRId64, rank);
}

static void add_imbalance(struct table *table, const psc_region_value *value)
{
    psc_table_amount(table, value->process_min);
    psc_table_amount(table, value->process_mean);
    psc_table_amount(table, value->process_max);
    if (isfinite(value->imbalance))
        psc_table_number(table, "%.1f%%", 100 * value->imbalance);
    else
        psc_table_string(table, "");
    add_rank(table, value->max_rank);
}

static void add_rows(struct table *table, const struct summary *summary, bool has_processes,
                     struct psc_strset *footnotes)
{
    const psc_region *region = &summary->outline;
    bool is_first = true;
    PSC_EACH (value, &summary->values) {
        if (value->is_hidden)
            continue;
        psc_table_string(table, is_first ? region->name : "");
        psc_table_amount(table, is_first ? (double)region->calls : NAN);
        psc_table_amount(table, is_first ? (double)region->threads : NAN);
        psc_table_string(table, value->total.name);
        psc_table_value(table, &value->total);
        psc_table_amount(table, value->outline.min);
        psc_table_amount(table, value->outline.max);
        if (has_processes)
            add_imbalance(table, &value->outline);
        psc_table_standing(table, &value->total, footnotes);
        is_first = false;
    }
}

static int write_table(const psc_region_report *report, struct text *text, const psc_output *output)
{
    static const char *const header[] = {
        "region",   "calls",       "threads",      "counter",     "total",     "",        "call min",
        "call max", "process min", "process mean", "process max", "imbalance", "max rank"};
    enum { PROCESS_COLUMNS = 5 };
    const bool has_processes = report->processes.count > 1;
    struct table table = {0};
    struct psc_strset footnotes = {0};
    psc_table_header(&table, header, PSC_COUNT_OF(header) - (has_processes ? 0 : PROCESS_COLUMNS));
    psc_table_string(&table, ""); /* above the standing */
    table.columns++;
    PSC_EACH (summary, &report->summaries)
        add_rows(&table, summary, has_processes, &footnotes);

    const int error = psc_table_write_with_notes(&table, &footnotes, text, output);
    PSC_EACH (warning, &report->warnings.strings)
        psc_warning_line(text, *warning);
    return error;
}

/* CSV */

static void add_csv_row(struct table *table, const psc_region *region, const psc_region_value *value)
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
    add_rank(table, value->max_rank);
    psc_table_string(table, value->total->note);
}

static int write_csv(const psc_region_report *report, struct text *text, const psc_output *output)
{
    static const char *const header[] = {
        "region",      "counter",      "value",       "unit",      "status",   "coverage",
        "user_only",   "calls",        "threads",     "processes", "min",      "max",
        "process_min", "process_mean", "process_max", "imbalance", "max_rank", "note"};
    struct table table = {0};
    psc_table_header(&table, header, PSC_COUNT_OF(header));
    PSC_EACH (summary, &report->summaries) {
        PSC_EACH (value, &summary->values) {
            if (!value->is_hidden)
                add_csv_row(&table, &summary->outline, &value->outline);
        }
    }
    return psc_table_write(&table, text, output);
}

/* JSON, with a line for each value */

static void write_number(struct text *text, const char *key, double number)
{
    psc_json_key(text, key);
    psc_json_number(text, number);
}

static void write_count(struct text *text, const char *key, uint64_t count)
{
    psc_json_key(text, key);
    psc_text_decimal(text, count);
}

/* Begins an object in a list, with the member that names it. */
static void begin_item(struct text *text, bool is_first, size_t depth, const char *key, const char *name)
{
    psc_text_string(text, is_first ? "\n" : ",\n");
    psc_text_repeat(text, ' ', 2 * depth);
    psc_text_printf(text, "{\"%s\": ", key);
    psc_json_string(text, name);
}

static void begin_value(struct text *text, bool is_first, size_t depth, const struct figure *figure)
{
    begin_item(text, is_first, depth, "name", figure->total.name);
    psc_text_string(text, ", ");
    psc_json_value_members(text, &figure->total);
    write_number(text, "min", figure->min);
    write_number(text, "max", figure->max);
}

static void write_summary(struct text *text, const struct summary *summary)
{
    write_count(text, "calls", summary->outline.calls);
    write_count(text, "threads", summary->outline.threads);
    write_count(text, "processes", summary->outline.processes);
    psc_text_string(text, ", \"values\": [");
    bool is_first = true;
    PSC_EACH (value, &summary->values) {
        const psc_region_value *spread = &value->outline;
        if (value->is_hidden)
            continue;
        begin_value(text, is_first, 2, &(struct figure){value->total, spread->min, spread->max, false});
        write_number(text, "process_min", spread->process_min);
        write_number(text, "process_mean", spread->process_mean);
        write_number(text, "process_max", spread->process_max);
        write_number(text, "imbalance", spread->imbalance);
        write_number(text, "max_rank", spread->max_rank < 0 ? NAN : (double)spread->max_rank);
        psc_text_char(text, '}');
        is_first = false;
    }
    psc_text_string(text, "]}");
}

static void write_process_region(struct text *text, const struct process_region *region)
{
    write_count(text, "calls", region->calls);
    write_count(text, "threads", region->threads);
    psc_text_string(text, ", \"values\": [");
    PSC_EACH (figure, &region->figures) {
        begin_value(text, figure == region->figures.items, 3, figure);
        write_count(text, "raw", figure->total.raw > INT64_MAX ? INT64_MAX : figure->total.raw);
        psc_text_string(text, figure->is_hidden ? ", \"hidden\": true}" : "}");
    }
    psc_text_string(text, "]}");
}

static void write_process(struct text *text, const struct process *process)
{
    write_count(text, "pid", (uint64_t)process->pid);
    write_number(text, "rank", process->rank < 0 ? NAN : (double)process->rank);
    write_count(text, "started_us", (uint64_t)process->started);
    psc_text_string(text, ", \"warnings\": [");
    PSC_EACH (warning, &process->warnings) {
        psc_text_string(text, warning == process->warnings.items ? "" : ", ");
        psc_json_string(text, *warning);
    }
    psc_text_string(text, "], \"regions\": [");
    PSC_EACH (region, &process->regions) {
        begin_item(text, region == process->regions.items, 2, "name", region->name);
        write_process_region(text, region);
    }
    psc_text_string(text, "]}");
}

static void write_json(const psc_region_report *report, struct text *text)
{
    psc_text_printf(text, "{\"format\": \"" PSC_REPORT_FORMAT "\", \"version\": %d,\n \"regions\": [",
                    PSC_REPORT_VERSION);
    PSC_EACH (summary, &report->summaries) {
        begin_item(text, summary == report->summaries.items, 1, "name", summary->outline.name);
        write_summary(text, summary);
    }
    psc_text_string(text, "],\n \"processes\": [");
    PSC_EACH (process, &report->processes) {
        begin_item(text, process == report->processes.items, 1, "host", process->host);
        write_process(text, process);
    }
    psc_text_string(text, "]}\n");
}

int psc_region_report_write(const psc_region_report *report, FILE *out, const psc_output *options)
{
    psc_output output;
    struct text *text = psc_values_text_new(out, &output, options);
    if (!text)
        return psc_negative_errno();
    int error = 0;
    if (output.format == PSC_FORMAT_JSON)
        write_json(report, text);
    else
        error = (output.format == PSC_FORMAT_CSV ? write_csv : write_table)(report, text, &output);
    return psc_values_text_finish(text, error);
}
