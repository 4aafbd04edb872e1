/* A counter's result as a table, CSV or JSON. */
#include "base/guard.h"
#include "count/result.h"
#include "count/value_write.h"

#include <string.h>

static bool is_timed_lap(const psc_result *result)
{
    return !isnan(result->scope.elapsed);
}

/* What is written: the parts, or else the total. */
static const psc_result *first_shown(const psc_result *result)
{
    return psc_result_is_split(result) ? result->parts : result;
}

static const psc_result *end_of_shown(const psc_result *result)
{
    return psc_result_is_split(result) ? result->parts + result->part_count : result + 1;
}

/* For people */

/* The value and its unit, with commas between the thousands. */
static void add_grouped_value(struct psc_table *table, const psc_value *value)
{
    char digits[PSC_NUMBER_SIZE], grouped[2 * PSC_NUMBER_SIZE], *next = grouped;
    psc_snprintf(digits, sizeof digits, "%.0f", value->value);
    for (size_t i = 0, length = strlen(digits); i <= length; i++) {
        if (i > 0 && i < length && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    psc_table_number(table, "%s", grouped);
    psc_table_string(table, value->unit);
}

static bool has_thousands(double number)
{
    return number >= 1000 && number < 1e20 && (number >= 1e5 || number == trunc(number));
}

static void add_rate(struct psc_table *table, double rate)
{
    static const char *const prefixes[] = {" ", "K", "M", "G"};
    size_t prefix = 0;
    for (; rate >= 1000 && prefix + 1 < PSC_COUNT_OF(prefixes); prefix++)
        rate /= 1000;
    if (isfinite(rate))
        psc_table_number(table, "%.3f %s/sec", rate, prefixes[prefix]);
    else
        psc_table_string(table, "");
}

static bool is_in_a_note(const psc_result *result, const char *warning)
{
    for (size_t i = 0; i < result->count; i++) {
        if (strstr(result->values[i].note, warning))
            return true;
    }
    return false;
}

static void add_rows(struct psc_table *table, const psc_result *part, const psc_output *output,
                     struct psc_strset *footnotes)
{
    for (size_t i = 0; i < part->count; i++) {
        if (is_timed_lap(part))
            psc_table_number(table, "%9.3f", part->scope.elapsed);
        psc_table_string(table, part->scope.name ? part->scope.name : "");
        if (output->groups_digits && has_thousands(part->values[i].value))
            add_grouped_value(table, &part->values[i]);
        else
            psc_table_value(table, &part->values[i]);
        psc_table_string(table, part->values[i].name);
        add_rate(table, psc_result_rate(part, i));
        psc_table_standing(table, &part->values[i], footnotes);
    }
}

static int write_table(const psc_result *result, struct psc_text *text, const psc_output *output)
{
    struct psc_table table = {.columns = is_timed_lap(result) ? 7 : 6};
    struct psc_strset footnotes = {0};
    for (const psc_result *part = first_shown(result); part < end_of_shown(result); part++)
        add_rows(&table, part, output, &footnotes);
    const int error = psc_table_write_with_notes(&table, &footnotes, text, output);
    for (size_t i = 0; psc_result_warning(result, i); i++) {
        if (!is_in_a_note(result, psc_result_warning(result, i)))
            psc_warning_line(text, psc_result_warning(result, i));
    }
    return error;
}

/* CSV */

static bool has_raw(const psc_value *value)
{
    return psc_value_is_known(value) && value->kind != PSC_KIND_METRIC;
}

static void add_detail_columns(struct psc_table *table, const psc_value *value, double rate)
{
    psc_table_string(table, psc_kind_name(value->kind));
    psc_table_string(table, value->this_thread_only ? "true" : "false");
    psc_table_string(table, psc_value_source_name(value->source));
    if (has_raw(value))
        psc_table_number(table, "%ju", (uintmax_t)value->raw);
    else
        psc_table_string(table, "");
    psc_table_double(table, rate);
}

static void add_header(struct psc_table *table, const psc_result *first, bool has_details)
{
    static const char *const usual[] = {"counter",  "value",     "unit",   "status",
                                        "coverage", "user_only", "spread", "note"};
    static const char *const details[] = {"kind", "this_thread_only", "source", "raw", "rate"};
    psc_table_header(table, usual, PSC_COUNT_OF(usual));
    if (is_timed_lap(first))
        psc_table_string(table, "elapsed");
    if (first->scope.name)
        psc_table_string(table, "part");
    for (size_t i = 0; has_details && i < PSC_COUNT_OF(details); i++)
        psc_table_string(table, details[i]);
    table->columns = table->cells.count;
}

static void add_csv_row(struct psc_table *table, const psc_result *part, size_t index, bool has_details)
{
    const psc_value *value = &part->values[index];
    psc_table_string(table, value->name);
    psc_table_double(table, value->value);
    psc_table_standing_columns(table, value);
    psc_table_double(table, value->spread);
    psc_table_string(table, value->note);
    if (is_timed_lap(part))
        psc_table_double(table, part->scope.elapsed);
    if (part->scope.name)
        psc_table_string(table, part->scope.name);
    if (has_details)
        add_detail_columns(table, value, psc_result_rate(part, index));
}

static int write_csv(const psc_result *result, struct psc_text *text, const psc_output *output)
{
    struct psc_table table = {0};
    add_header(&table, first_shown(result), output->details);
    for (const psc_result *part = first_shown(result); part < end_of_shown(result); part++) {
        for (size_t i = 0; i < part->count; i++)
            add_csv_row(&table, part, i, output->details);
    }
    return psc_table_write(&table, text, output);
}

/* JSON */

/* Two means can be compared only with the runs behind them. */
static void put_runs(struct psc_json *json, const psc_result *result, size_t index)
{
    if (!result->run_count)
        return;
    psc_json_begin_array(json, "runs", PSC_JSON_INLINE);
    for (size_t run = 0; run < result->run_count; run++)
        psc_json_put_number(json, NULL, result->runs[index * result->run_count + run]);
    psc_json_end(json);
    if (result->machine)
        psc_json_put_string(json, "machine", result->machine);
}

static void put_details(struct psc_json *json, const psc_result *result, size_t index)
{
    const psc_value *value = &result->values[index];
    psc_json_begin_object(json, value->name, PSC_JSON_INLINE);
    psc_json_put_value(json, value);
    psc_json_put_number(json, "spread", value->spread);
    if (has_raw(value))
        psc_json_put_unsigned(json, "raw", value->raw);
    else
        psc_json_put_null(json, "raw");
    if (isfinite(psc_result_rate(result, index)))
        psc_json_put_number(json, "rate", psc_result_rate(result, index));
    put_runs(json, result, index);
    psc_json_end(json);
}

static void put_caveats(struct psc_json *json, const psc_result *result)
{
    bool is_open = false;
    for (const psc_value *value = result->values; value < result->values + result->count; value++) {
        if (psc_value_is_plain(value) && isnan(value->spread))
            continue;
        if (!is_open)
            psc_json_begin_object(json, "caveats", PSC_JSON_INLINE);
        is_open = true;
        psc_json_begin_object(json, value->name, PSC_JSON_INLINE);
        psc_json_put_standing(json, value);
        if (!isnan(value->spread)) {
            psc_json_put_string(json, "unit", value->unit);
            psc_json_put_number(json, "spread", value->spread);
            put_runs(json, result, (size_t)(value - result->values));
        }
        psc_json_end(json);
    }
    if (is_open)
        psc_json_end(json);
}

static void write_json_line(const psc_result *result, struct psc_text *text, const psc_output *output)
{
    struct psc_json json = {.text = text};
    psc_json_begin_object(&json, NULL, PSC_JSON_INLINE);
    for (size_t i = 0; i < result->count; i++) {
        if (output->details)
            put_details(&json, result, i);
        else
            psc_json_put_number(&json, result->values[i].name, result->values[i].value);
    }
    if (is_timed_lap(result))
        psc_json_put_number(&json, "elapsed", result->scope.elapsed);
    if (result->scope.name)
        psc_json_put_string(&json, "part", result->scope.name);
    if (!output->details)
        put_caveats(&json, result);
    psc_json_end(&json);
}

static int write_json(const psc_result *result, struct psc_text *text, const psc_output *output)
{
    for (const psc_result *part = first_shown(result); part < end_of_shown(result); part++)
        write_json_line(part, text, output);
    return 0;
}

/* A program that checks no call still shows its reader why there is no table. */
static int write_no_result(struct psc_text *text, const psc_output *output)
{
    const int error = psc_refuse_null("result");
    if (output->format > PSC_FORMAT_TABLE)
        return psc_values_text_finish(text, error);
    psc_text_string(text, "perfscope: ");
    psc_plain_string(text, psc_last_error());
    psc_text_char(text, '\n');
    const int write_error = psc_text_finish(text);
    return write_error ? write_error : error;
}

int psc_result_write(const psc_result *result, FILE *out, const psc_output *options)
{
    PSC_DEFER_CANCEL();
    psc_output output;
    struct psc_text *text = psc_values_text_new(out, &output, options);
    if (!text)
        return psc_negative_errno();
    if (!result)
        return write_no_result(text, &output);
    const int error = (output.format == PSC_FORMAT_JSON  ? write_json
                       : output.format == PSC_FORMAT_CSV ? write_csv
                                                         : write_table)(result, text, &output);
    return psc_values_text_finish(text, error);
}
