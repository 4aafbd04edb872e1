/* The findings as a table, CSV or JSON. */
#include "doctor/checkup.h"

#include "base/guard.h"
#include "base/json.h"
#include "base/options.h"
#include "base/table.h"

#include <string.h>

enum { TABLE_WIDTH = 120 };

static const char *const verdict_names[] = {"ok", "limited", "unavailable", "wrong"};

/* Details are sentences, so they continue below themselves instead of running off the screen. */
static void write_wrapped(struct psc_text *text, const char *words, size_t indent)
{
    char line[TABLE_WIDTH + 1];
    const size_t room = TABLE_WIDTH - indent;
    for (;;) {
        size_t length = strnlen(words, room + 1);
        if (length > room) {
            const char *space = memrchr(words, ' ', length);
            length = space ? (size_t)(space - words) : room;
        }
        *(char *)mempcpy(line, words, length) = '\0';
        psc_plain_string(text, line);
        psc_text_char(text, '\n');
        words += length + strspn(words + length, " ");
        if (!*words)
            return;
        psc_text_repeat(text, ' ', indent);
    }
}

/* A refusal is "cannot open 'NAME': CAUSE". */
static const char *cause_of(const psc_finding *finding)
{
    const char *colon = strstr(finding->detail, "': ");
    return colon ? colon + 3 : finding->detail;
}

/* One long cause can stand behind a dozen findings. */
static const psc_finding *first_with_cause(const psc_checkup *checkup, const psc_finding *finding)
{
    enum { SHORT_CAUSE = 60 };
    const psc_finding *first = checkup->findings.items;
    while (strcmp(cause_of(first), cause_of(finding)) != 0)
        first++;
    return strlen(cause_of(finding)) > SHORT_CAUSE ? first : finding;
}

static void write_table(const psc_checkup *checkup, struct psc_text *text)
{
    const size_t verdict_width = strlen(verdict_names[PSC_VERDICT_UNAVAILABLE]);
    size_t name_width = 0, method_width = 0;
    PSC_EACH (finding, &checkup->findings) {
        name_width = strlen(finding->name) > name_width ? strlen(finding->name) : name_width;
        method_width = strlen(finding->method) > method_width ? strlen(finding->method) : method_width;
    }
    PSC_EACH (finding, &checkup->findings) {
        const psc_finding *first = first_with_cause(checkup, finding);
        psc_text_printf(text, "%-*s  %-*s  %-*s  ", (int)name_width, finding->name, (int)verdict_width,
                        verdict_names[finding->verdict], (int)method_width, finding->method);
        if (first == finding)
            write_wrapped(text, finding->detail, name_width + verdict_width + method_width + 6);
        else
            psc_text_printf(text, "as for '%s'\n", first->name);
    }
}

static int write_csv(const psc_checkup *checkup, struct psc_text *text, const psc_output *output)
{
    static const char *const header[] = {"name", "verdict", "detail", "expected", "measured", "method"};
    struct psc_table table = {.columns = PSC_COUNT_OF(header)};
    for (size_t i = 0; i < table.columns; i++)
        psc_table_string(&table, header[i]);
    PSC_EACH (finding, &checkup->findings) {
        psc_table_string(&table, finding->name);
        psc_table_string(&table, verdict_names[finding->verdict]);
        psc_table_string(&table, finding->detail);
        psc_table_double(&table, finding->expected);
        psc_table_double(&table, finding->measured);
        psc_table_string(&table, finding->method);
    }
    return psc_table_write(&table, text, output);
}

static void write_json(const psc_checkup *checkup, struct psc_text *text)
{
    struct psc_json json = {.text = text};
    psc_json_begin_array(&json, NULL, PSC_JSON_LINES);
    PSC_EACH (finding, &checkup->findings) {
        psc_json_begin_object(&json, NULL, PSC_JSON_INLINE);
        psc_json_put_string(&json, "name", finding->name);
        psc_json_put_string(&json, "verdict", verdict_names[finding->verdict]);
        psc_json_put_string(&json, "detail", finding->detail);
        psc_json_put_number(&json, "expected", finding->expected);
        psc_json_put_number(&json, "measured", finding->measured);
        psc_json_put_string(&json, "method", finding->method);
        psc_json_end(&json);
    }
    psc_json_end(&json);
}

int psc_checkup_write(const psc_checkup *checkup, FILE *out, const psc_output *options)
{
    PSC_DEFER_CANCEL();
    psc_output output;
    int error =
        checkup ? psc_output_read(&output, options) : psc_fail(EINVAL, "cannot write: the checkup is NULL");
    if (error)
        return error;
    if (output.format > PSC_FORMAT_JSON)
        return psc_fail(EINVAL, "a checkup can be written as a table, CSV or JSON");
    struct psc_text *text = psc_text_new(out);
    if (!text)
        return psc_negative_errno();

    if (output.format == PSC_FORMAT_JSON)
        write_json(checkup, text);
    else if (output.format == PSC_FORMAT_CSV)
        error = write_csv(checkup, text, &output);
    else
        write_table(checkup, text);
    const int write_error = psc_text_finish(text);
    return write_error ? write_error : error;
}
