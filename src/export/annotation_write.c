/* An annotation as JSON or CSV, and the choice of format. */
#include "base/json.h"
#include "base/table.h"
#include "export/annotation.h"
#include "export/profile.h"

#include <inttypes.h>

enum { JSON_VERSION = 1 };

const char *psc_annotated_access_kind(const struct psc_annotated_access *access)
{
    if (access->reads)
        return access->writes ? "update" : "read";
    return access->writes ? "write" : "prefetch";
}

static void put_line(struct psc_json *json, struct psc_file_line line)
{
    psc_json_put_string(json, "file", line.file);
    if (line.file)
        psc_json_put_unsigned(json, "line", line.line);
    else
        psc_json_put_null(json, "line");
}

static void put_row(struct psc_json *json, const struct psc_code_origin *origin,
                    struct psc_sample_sum sampled, struct psc_sample_sum waited, uint64_t whole)
{
    psc_json_put_unsigned(json, "samples", sampled.samples);
    psc_json_put_number(json, "share", psc_share(sampled.weight, whole));
    psc_json_put_unsigned(json, "waited", waited.samples);
    put_line(json, origin->own);
    psc_json_put_string(json, "inlined", origin->inlined);
    if (psc_is_in_system_header(origin)) {
        psc_json_begin_object(json, "called-from", PSC_JSON_INLINE);
        put_line(json, origin->caller);
        psc_json_end(json);
    }
}

static void put_lines(struct psc_json *json, const struct psc_annotated_function *function)
{
    psc_json_begin_array(json, "lines", PSC_JSON_LINES);
    PSC_EACH (line, &function->lines) {
        psc_json_begin_object(json, NULL, PSC_JSON_INLINE);
        put_row(json, &line->origin, line->sampled, line->waited, function->sampled.weight);
        psc_json_put_string(json, "source", line->text);
        psc_json_begin_array(json, "fields", PSC_JSON_INLINE);
        PSC_EACH (field, &line->fields)
            psc_json_put_string(json, NULL, *field);
        psc_json_end(json);
        psc_json_end(json);
    }
    psc_json_end(json);
}

static void put_access(struct psc_json *json, const struct psc_annotated_access *access)
{
    psc_json_begin_object(json, NULL, PSC_JSON_INLINE);
    psc_json_put_string(json, "kind", psc_annotated_access_kind(access));
    psc_json_put_string(json, "type", access->type);
    psc_json_put_string(json, "field", access->field);
    psc_json_put_string(json, "variable", access->variable);
    psc_json_put_string(json, "label", access->label);
    psc_json_end(json);
}

static void put_instructions(struct psc_json *json, const struct psc_annotated_function *function)
{
    psc_json_begin_array(json, "instructions", PSC_JSON_LINES);
    PSC_EACH (instruction, &function->instructions) {
        psc_json_begin_object(json, NULL, PSC_JSON_INLINE);
        psc_json_put_hex(json, "address", instruction->address);
        psc_json_put_string(json, "instruction", instruction->text);
        put_row(json, &instruction->origin, instruction->sampled, instruction->waited,
                function->sampled.weight);
        psc_json_begin_array(json, "accesses", PSC_JSON_INLINE);
        for (uint32_t i = 0; i < instruction->access_count; i++)
            put_access(json, &instruction->accesses[i]);
        psc_json_end(json);
        psc_json_end(json);
    }
    psc_json_end(json);
}

static void write_json(const psc_annotation *annotation, struct psc_text *text)
{
    struct psc_json json = {.text = text};
    psc_json_begin_object(&json, NULL, PSC_JSON_LINES);
    psc_json_put_unsigned(&json, "version", JSON_VERSION);
    psc_json_begin_array(&json, "functions", PSC_JSON_LINES);
    PSC_EACH (event, &annotation->events) {
        PSC_EACH (function, &event->chosen) {
            psc_json_begin_object(&json, NULL, PSC_JSON_LINES);
            psc_json_put_string(&json, "name", (*function)->name);
            psc_json_put_string(&json, "module", (*function)->module);
            psc_json_put_string(&json, "event", event->recorded->name);
            psc_json_put_unsigned(&json, "samples", (*function)->sampled.samples);
            psc_json_put_number(&json, "share",
                                psc_share((*function)->sampled.weight, event->sampled.weight));
            put_lines(&json, *function);
            put_instructions(&json, *function);
            psc_json_end(&json);
        }
    }
    psc_json_end(&json);
    psc_json_end(&json);
}

static void add_optional(struct psc_table *table, const char *text)
{
    psc_table_string(table, text ? text : "");
}

/* Of a block move, the first access stands for both. */
static void add_csv_row(struct psc_table *table, const char *event,
                        const struct psc_annotated_function *function,
                        const struct psc_annotated_instruction *instruction)
{
    const struct psc_annotated_access *access = instruction->accesses;
    psc_table_string(table, event);
    psc_table_string(table, function->name);
    psc_table_string(table, function->module);
    psc_table_number(table, "0x%" PRIx64, instruction->address);
    add_optional(table, instruction->text);
    psc_table_number(table, "%" PRIu64, instruction->sampled.samples);
    psc_table_double(table, psc_share(instruction->sampled.weight, function->sampled.weight));
    psc_table_number(table, "%" PRIu64, instruction->waited.samples);
    add_optional(table, instruction->origin.own.file);
    if (instruction->origin.own.file)
        psc_table_number(table, "%" PRIu32, instruction->origin.own.line);
    else
        psc_table_string(table, "");
    add_optional(table, instruction->access_count ? psc_annotated_access_kind(access) : NULL);
    add_optional(table, access->type);
    add_optional(table, access->field);
    add_optional(table, access->variable);
}

static int write_csv(const psc_annotation *annotation, struct psc_text *text, const psc_output *output)
{
    static const char *const headings[] = {"event",   "function", "module", "address", "instruction",
                                           "samples", "share",    "waited", "file",    "line",
                                           "access",  "type",     "field",  "variable"};
    struct psc_table table = {.columns = PSC_COUNT_OF(headings)};
    for (size_t i = 0; i < table.columns; i++)
        psc_table_string(&table, headings[i]);
    PSC_EACH (event, &annotation->events)
        PSC_EACH (function, &event->chosen)
            PSC_EACH (instruction, &(*function)->instructions)
                add_csv_row(&table, event->recorded->name, *function, instruction);
    return psc_table_write(&table, text, output);
}

int psc_annotation_write(const psc_annotation *annotation, FILE *out, const psc_output *output)
{
    if (!annotation)
        return psc_fail(EINVAL, "cannot write an annotation: it is NULL");
    psc_output chosen;
    struct psc_text *text = psc_output_read(&chosen, output) < 0 ? NULL : psc_text_new(out);
    if (!text)
        return psc_negative_errno();
    int error = 0;
    if (chosen.format == PSC_FORMAT_DEFAULT || chosen.format == PSC_FORMAT_TABLE)
        error = psc_write_annotation_table(annotation, text, &chosen);
    else if (chosen.format == PSC_FORMAT_CSV)
        error = write_csv(annotation, text, &chosen);
    else if (chosen.format == PSC_FORMAT_JSON)
        write_json(annotation, text);
    else
        error = psc_fail(EINVAL, "an annotation is written as a table, CSV or JSON");
    if (!error)
        return psc_text_finish(text);
    psc_text_abandon(text);
    return error;
}
