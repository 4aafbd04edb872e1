/* A comparison as a table, Markdown, CSV or JSON. */
#include "base/guard.h"
#include "base/json.h"
#include "base/table.h"
#include "export/compare.h"

#include <math.h>
#include <string.h>

enum column { NAME, BEFORE, AFTER, CHANGE, INTERVAL, VERDICT, COLUMNS };
enum { CELL_SIZE = 96 };

static const char *const headings[COLUMNS] = {"", "before", "after", "change", "95% interval", "verdict"};

struct cells {
    char text[COLUMNS][CELL_SIZE]; /* but the name, which may be long */
};

static void format_amount(char *out, double amount, const char *unit, double scale_by)
{
    static const struct {
        const char *unit, *shown;
        double size;
    } scales[] = {{"s", "s", 1},        {"s", "ms", 1e-3},    {"s", "us", 1e-6},
                  {"ns", "s", 1e9},     {"ns", "ms", 1e6},    {"ns", "us", 1e3},
                  {"bytes", "GB", 1e9}, {"bytes", "MB", 1e6}, {"bytes", "kB", 1e3}};
    for (size_t i = 0; i < PSC_COUNT_OF(scales); i++) {
        if (strcmp(unit, scales[i].unit) == 0 && scale_by >= scales[i].size) {
            amount /= scales[i].size;
            unit = scales[i].shown;
            break;
        }
    }
    if (isnan(amount))
        psc_snprintf(out, CELL_SIZE, "unknown");
    else if (fabs(amount) >= 1000 && fabs(amount) < 1e18)
        psc_snprintf(out, CELL_SIZE, "%.0f%s%s", amount, *unit ? " " : "", unit);
    else
        psc_snprintf(out, CELL_SIZE, "%.4g%s%s", amount, *unit ? " " : "", unit);
}

static void format_fraction(char *out, size_t size, double fraction)
{
    if (isinf(fraction))
        psc_snprintf(out, size, "new");
    else if (!isnan(fraction))
        psc_snprintf(out, size, "%+.*f%%", fabs(fraction) < 10, 100 * fraction);
}

/* `notes` numbers the notes. 0 or -ENOMEM. */
static int format_row(struct cells *cells, const psc_change *row, struct psc_strset *notes)
{
    *cells = (struct cells){0};
    const double larger = fmax(fabs(row->before), fabs(row->after));
    format_amount(cells->text[BEFORE], row->before, row->unit, larger);
    format_amount(cells->text[AFTER], row->after, row->unit, larger);
    format_fraction(cells->text[CHANGE], CELL_SIZE, row->change);
    char low[CELL_SIZE / 3] = "", high[CELL_SIZE / 3] = "";
    format_fraction(low, sizeof low, row->low);
    format_fraction(high, sizeof high, row->high);
    if (isfinite(row->low) &&
        (row->before != 0 || row->verdict == PSC_CHANGE_SAME)) /* no percentage of 0 means anything */
        psc_snprintf(cells->text[INTERVAL], CELL_SIZE, isfinite(row->high) ? "%s to %s" : "%s or more", low,
                     high);

    const int64_t note = *row->note ? psc_strset_add(notes, row->note) : 0;
    psc_snprintf(cells->text[VERDICT], CELL_SIZE, *row->note ? "%s%s [%d]" : "%s%s",
                 psc_change_verdict_name(row->verdict), row->fails ? ", fails" : "", (int)note + 1);
    return note < 0 ? -ENOMEM : 0;
}

typedef void string_fn(struct psc_text *text, const char *string);

static void write_line(struct psc_text *text, const char *start, const char *string, string_fn *write)
{
    psc_text_string(text, start);
    write(text, string);
    psc_text_char(text, '\n');
}

static void write_heading(const psc_comparison *comparison, struct psc_text *text, const char *bullet,
                          string_fn *write)
{
    static const char *const starts[] = {"before: ", "after:  ", "from:   "};
    const char *const lines[] = {comparison->labels[PSC_BEFORE], comparison->labels[PSC_AFTER],
                                 comparison->method};
    for (size_t i = 0; i < PSC_COUNT_OF(lines); i++) {
        psc_text_string(text, bullet);
        write_line(text, starts[i], lines[i], write);
    }
    psc_text_char(text, '\n');
}

/* Releases `notes`. */
static void write_notes(const psc_comparison *comparison, struct psc_strset *notes, struct psc_text *text,
                        const char *bullet, string_fn *write)
{
    if (notes->strings.count || comparison->warnings.count)
        psc_text_char(text, '\n');
    for (size_t i = 0; i < notes->strings.count; i++) {
        psc_text_printf(text, "%s[%zu] ", bullet, i + 1);
        write_line(text, "", notes->strings.items[i], write);
    }
    PSC_EACH (warning, &comparison->warnings) {
        psc_text_string(text, bullet);
        write_line(text, "warning: ", *warning, write);
    }
    psc_strset_release(notes);
}

static int write_table(const psc_comparison *comparison, struct psc_text *text, const psc_output *output)
{
    struct psc_table table = {.columns = COLUMNS};
    struct psc_strset notes = {0};
    for (size_t column = 0; column < COLUMNS; column++)
        psc_table_string(&table, headings[column]);
    PSC_EACH (row, &comparison->rows) {
        struct cells cells;
        table.is_incomplete |= format_row(&cells, &row->change, &notes) < 0;
        psc_table_string(&table, row->change.name);
        for (size_t column = BEFORE; column < VERDICT; column++)
            psc_table_number(&table, "%s", cells.text[column]);
        psc_table_string(&table, cells.text[VERDICT]);
    }
    write_heading(comparison, text, "", psc_plain_string);
    const int error = psc_table_write(&table, text, output);
    write_notes(comparison, &notes, text, "", psc_plain_string);
    return error;
}

/* As entities, which no dialect reads as markup, a mention or a link. */
static void write_markdown_string(struct psc_text *text, const char *string)
{
    static const char special[] = "\\`*_[]<>|&~$@#!";
    while (*string) {
        char run[CELL_SIZE];
        size_t length = strcspn(string, special);
        if (length == 0) {
            psc_text_printf(text, "&#%d;", *string++);
            continue;
        }
        for (length = length < sizeof run ? length : sizeof run - 1;
             length > 1 && (string[length] & 0xc0) == 0x80;)
            length--;
        snprintf(run, sizeof run, "%.*s", (int)length, string);
        psc_plain_string(text, run);
        string += length;
    }
}

static int write_markdown(const psc_comparison *comparison, struct psc_text *text)
{
    struct psc_strset notes = {0};
    int error = 0;
    write_heading(comparison, text, "- ", write_markdown_string);
    psc_text_string(text, "| name ");
    for (size_t column = BEFORE; column < COLUMNS; column++)
        psc_text_printf(text, "| %s ", headings[column]);
    psc_text_string(text, "|\n|---|--:|--:|--:|--:|---|\n");
    for (size_t i = 0; !error && i < comparison->rows.count; i++) {
        const psc_change *row = &comparison->rows.items[i].change;
        struct cells cells;
        error = format_row(&cells, row, &notes);
        psc_text_string(text, "| ");
        write_markdown_string(text, row->name);
        for (size_t column = BEFORE; column < VERDICT; column++) {
            psc_text_string(text, " | ");
            write_markdown_string(text, cells.text[column]);
        }
        psc_text_printf(text, row->verdict == PSC_CHANGE_WORSE ? " | **%s** |\n" : " | %s |\n",
                        cells.text[VERDICT]);
    }
    write_notes(comparison, &notes, text, "- ", write_markdown_string);
    return error;
}

static int write_csv(const psc_comparison *comparison, struct psc_text *text, const psc_output *output)
{
    static const char *const names[] = {"name", "before",  "after", "change", "low",
                                        "high", "verdict", "fails", "unit",   "note"};
    struct psc_table table = {.columns = PSC_COUNT_OF(names)};
    for (size_t i = 0; i < PSC_COUNT_OF(names); i++)
        psc_table_string(&table, names[i]);
    PSC_EACH (row, &comparison->rows) {
        const psc_change *change = &row->change;
        const double numbers[] = {change->before, change->after, change->change, change->low, change->high};
        psc_table_string(&table, change->name);
        for (size_t i = 0; i < PSC_COUNT_OF(numbers); i++)
            psc_table_double(&table, numbers[i]);
        psc_table_string(&table, psc_change_verdict_name(change->verdict));
        psc_table_string(&table, change->fails ? "true" : "false");
        psc_table_string(&table, change->unit);
        psc_table_string(&table, change->note);
    }
    return psc_table_write(&table, text, output);
}

static void put_row(struct psc_json *json, const psc_change *row)
{
    psc_json_begin_object(json, NULL, PSC_JSON_INLINE);
    psc_json_put_string(json, "name", row->name);
    psc_json_put_number(json, "before", row->before);
    psc_json_put_number(json, "after", row->after);
    psc_json_put_number(json, "change", row->change);
    psc_json_put_number(json, "low", row->low);
    psc_json_put_number(json, "high", row->high);
    psc_json_put_string(json, "verdict", psc_change_verdict_name(row->verdict));
    psc_json_put_bool(json, "fails", row->fails);
    psc_json_put_string(json, "unit", row->unit);
    psc_json_put_string(json, "note", row->note);
    psc_json_end(json);
}

static int write_json(const psc_comparison *comparison, struct psc_text *text)
{
    struct psc_json json = {.text = text};
    psc_json_begin_object(&json, NULL, PSC_JSON_LINES);
    psc_json_put_unsigned(&json, "version", 1);
    psc_json_put_string(&json, "before", comparison->labels[PSC_BEFORE]);
    psc_json_put_string(&json, "after", comparison->labels[PSC_AFTER]);
    psc_json_put_string(&json, "method", comparison->method);
    psc_json_begin_array(&json, "rows", PSC_JSON_LINES);
    PSC_EACH (row, &comparison->rows)
        put_row(&json, &row->change);
    psc_json_end(&json);
    psc_json_begin_array(&json, "warnings", PSC_JSON_LINES);
    PSC_EACH (warning, &comparison->warnings)
        psc_json_put_string(&json, NULL, *warning);
    psc_json_end(&json);
    psc_json_end(&json);
    return 0;
}

static int write_as(const psc_comparison *comparison, struct psc_text *text, const psc_output *output)
{
    switch (output->format) {
    case PSC_FORMAT_DEFAULT:
    case PSC_FORMAT_TABLE:
        return write_table(comparison, text, output);
    case PSC_FORMAT_MARKDOWN:
        return write_markdown(comparison, text);
    case PSC_FORMAT_CSV:
        return write_csv(comparison, text, output);
    case PSC_FORMAT_JSON:
        return write_json(comparison, text);
    case PSC_FORMAT_SVG:
        return psc_write_differential_flame_graph(comparison, text, output);
    default:
        return psc_fail(
            EINVAL, "cannot write a comparison in that format; choose a table, Markdown, CSV, JSON or SVG");
    }
}

int psc_comparison_write(const psc_comparison *comparison, FILE *out, const psc_output *output)
{
    if (!comparison)
        return psc_fail(EINVAL, "cannot write a comparison: it is NULL");
    PSC_DEFER_CANCEL();
    psc_output options;
    struct psc_text *text = psc_output_read(&options, output) == 0 ? psc_text_new(out) : NULL;
    if (!text)
        return psc_negative_errno();
    const int error = write_as(comparison, text, &options);
    if (!error)
        return psc_text_finish(text);
    psc_text_abandon(text);
    return error;
}
