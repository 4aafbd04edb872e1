#include "count/value_write.h"

#include "count/result.h"

#include <string.h>

void psc_table_amount(struct psc_table *table, double amount)
{
    if (!isfinite(amount))
        psc_table_double(table, amount);
    else if (amount == trunc(amount) || fabs(amount) >= 1e5)
        psc_table_number(table, "%.0f", amount);
    else
        psc_table_number(table, "%.6g", amount);
}

void psc_table_value(struct psc_table *table, const psc_value *value)
{
    if (psc_value_is_known(value))
        psc_table_amount(table, value->value);
    else
        psc_table_number(table, "%s", psc_status_name(value->status));
    psc_table_string(table, value->unit);
}

enum { STANDING_SIZE = 512 };

static char *end_of(char *text)
{
    return text + strlen(text);
}

void psc_table_standing(struct psc_table *table, const psc_value *value, struct psc_strset *footnotes)
{
    char words[3 * STANDING_SIZE] = ""; /* each word starts with a space, and the first is left out */
    if (psc_value_is_known(value)) {
        if (isfinite(value->spread) && value->value != 0)
            psc_snprintf(words, STANDING_SIZE, " +-%.2f%%", 100 * value->spread / fabs(value->value));
        if (value->coverage < 1) /* rounded down, so that it never reads 100% */
            psc_snprintf(end_of(words), STANDING_SIZE, " (%s %.1f%% of the time)",
                         value->status == PSC_VALUE_SCALED ? "scaled from" : "counted",
                         floor(1000 * value->coverage) / 10);
        if (value->user_only)
            psc_snprintf(end_of(words), STANDING_SIZE, " (user only)");
        if (value->this_thread_only)
            psc_snprintf(end_of(words), STANDING_SIZE, " (this thread only)");
        if (value->includes_overhead)
            psc_snprintf(end_of(words), STANDING_SIZE, " (includes overhead)");
        if (value->source)
            psc_snprintf(end_of(words), STANDING_SIZE, " (from %s)", psc_value_source_name(value->source));
    }
    const int64_t number = *value->note ? psc_strset_add(footnotes, value->note) : -1;
    if (number >= 0)
        psc_snprintf(end_of(words), STANDING_SIZE, " [%d]", (int)number + 1);
    else if (*value->note)
        table->is_incomplete = true;
    psc_table_string(table, *words ? words + 1 : "");
}

int psc_table_write_with_notes(struct psc_table *table, struct psc_strset *footnotes, struct psc_text *text,
                               const psc_output *output)
{
    const int error = psc_table_write(table, text, output);
    for (size_t i = 0; !error && i < footnotes->strings.count; i++) {
        psc_text_printf(text, "%s[%zu] ", i ? "" : "\n", i + 1);
        psc_plain_string(text, footnotes->strings.items[i]);
        psc_text_char(text, '\n');
    }
    psc_strset_release(footnotes);
    return error;
}

void psc_warning_line(struct psc_text *text, const char *warning)
{
    psc_text_string(text, "warning: ");
    psc_plain_string(text, warning);
    psc_text_char(text, '\n');
}

void psc_table_standing_columns(struct psc_table *table, const psc_value *value)
{
    psc_table_string(table, value->unit);
    psc_table_string(table, psc_status_name(value->status));
    psc_table_double(table, value->coverage);
    psc_table_string(table, value->user_only ? "true" : "false");
}

void psc_table_header(struct psc_table *table, const char *const *names, size_t count)
{
    table->columns = count;
    for (size_t i = 0; i < count; i++)
        psc_table_string(table, names[i]);
}

void psc_json_put_standing(struct psc_json *json, const psc_value *value)
{
    psc_json_put_string(json, "status", psc_status_name(value->status));
    psc_json_put_number(json, "coverage", value->coverage);
    psc_json_put_bool(json, "user_only", value->user_only);
    if (value->this_thread_only)
        psc_json_put_bool(json, "this_thread_only", true);
    if (value->includes_overhead)
        psc_json_put_bool(json, "includes_overhead", true);
    if (value->source)
        psc_json_put_string(json, "source", psc_value_source_name(value->source));
    psc_json_put_string(json, "note", value->note);
}

void psc_json_put_value(struct psc_json *json, const psc_value *value)
{
    psc_json_put_number(json, "value", value->value);
    psc_json_put_string(json, "unit", value->unit);
    psc_json_put_string(json, "kind", psc_kind_name(value->kind));
    psc_json_put_standing(json, value);
}

struct psc_text *psc_values_text_new(FILE *out, psc_output *output, const psc_output *options)
{
    if (!out)
        return psc_fail_null(EINVAL, "cannot write: the stream is NULL");
    if (psc_output_read(output, options) < 0)
        return NULL;
    if (output->format > PSC_FORMAT_JSON)
        return psc_fail_null(EINVAL, "cannot write counts in that format; choose a table, CSV or JSON");
    return psc_text_new(out);
}

int psc_values_text_finish(struct psc_text *text, int error)
{
    if (!error)
        return psc_text_finish(text);
    psc_text_abandon(text);
    return error;
}
