/* A whole memory report as one JSON object, with a line for each field and each shared access. */
#include "export/memory.h"

#include "base/json.h"

#include <math.h>
#include <string.h>

enum { VERSION = 2 }; /* the first had no such key */

static void put_known(struct psc_json *json, const char *key, int64_t count)
{
    if (count == PSC_UNKNOWN)
        psc_json_put_null(json, key);
    else
        psc_json_put_unsigned(json, key, (uint64_t)count);
}

static bool is_past_limit(const struct psc_memory_view *view, size_t index)
{
    return psc_view_is_cut(view, index, SIZE_MAX);
}

static void write_stats(const struct psc_memory_view *view, struct psc_json *json, const psc_field *field,
                        enum psc_access_class class)
{
    const psc_access_figures *stats = psc_field_stats(field, class);
    const struct psc_stat_column *key = psc_stat_keys(view->report, class);
    psc_json_begin_object(json, psc_class_key(class), PSC_JSON_INLINE);
    put_known(json, "count", stats->count);
    while ((++key)->name) {
        if (strcmp(key->group, key[-1].group) != 0)
            psc_json_begin_object(json, key->group, PSC_JSON_INLINE);
        psc_json_put_number(json, key->name, psc_stat_value(stats, key->stat));
        if (!key[1].name || strcmp(key->group, key[1].group) != 0)
            psc_json_end(json);
    }
    if (view->report->vendor == PSC_STATS_OF_AMD)
        psc_json_put_number(json, "mhb-slots", stats->mhb_slots);
    psc_json_end(json);
}

static void put_source(struct psc_json *json, const psc_source_line *source)
{
    psc_json_put_string(json, "function", source->function);
    psc_json_put_string(json, "inlined-into", source->inlined_into);
    psc_json_put_string(json, "module", source->module);
    psc_json_put_string(json, "file", source->file);
    put_known(json, "line", source->line ? (int64_t)source->line : PSC_UNKNOWN);
}

static void write_source_samples(struct psc_json *json, const psc_source_samples *source)
{
    psc_json_begin_object(json, NULL, PSC_JSON_INLINE);
    put_source(json, source->source);
    if (source->cause)
        psc_json_put_string(json, "cause", source->cause);
    psc_json_put_unsigned(json, "samples", source->samples);
    put_known(json, "memory-bound", source->memory_bound);
    psc_json_end(json);
}

static void write_field(const struct psc_memory_view *view, struct psc_json *json, const psc_field *field)
{
    psc_json_begin_object(json, NULL, PSC_JSON_INLINE);
    psc_json_put_string(json, "name", field->name);
    psc_json_put_unsigned(json, "offset", field->offset);
    psc_json_put_unsigned(json, "size", field->size);
    psc_json_put_unsigned(json, "samples", field->samples);
    put_known(json, "memory-bound", field->memory_bound);
    psc_json_put_unsigned(json, "doubtful", field->doubtful);
    psc_json_put_bool(json, "is-hole", field->is_hole);
    for (enum psc_access_class class = 0; class < PSC_CLASSES; ++class)
        write_stats(view, json, field, class);

    const psc_field_function *function;
    psc_json_begin_array(json, "functions", PSC_JSON_INLINE);
    for (size_t i = 0; !is_past_limit(view, i) && (function = psc_field_function_at(field, i)); i++) {
        psc_json_begin_object(json, NULL, PSC_JSON_INLINE);
        psc_json_put_string(json, "name", function->name);
        psc_json_put_unsigned(json, "samples", function->samples);
        psc_json_end(json);
    }
    psc_json_end(json);
    psc_json_begin_array(json, "lines", PSC_JSON_INLINE);
    for (size_t i = 0; !is_past_limit(view, i) && psc_field_source(field, i); i++)
        write_source_samples(json, psc_field_source(field, i));
    psc_json_end(json);
    psc_json_end(json);
}

static void put_place(struct psc_json *json, uint64_t address, int32_t process_id, uint64_t samples)
{
    psc_json_put_hex(json, "address", address);
    psc_json_put_number(json, "process", process_id);
    psc_json_put_unsigned(json, "samples", samples);
}

static void write_type(const struct psc_memory_view *view, struct psc_json *json, const psc_type_usage *type)
{
    psc_json_begin_object(json, NULL, PSC_JSON_INLINE);
    psc_json_put_string(json, "name", type->name);
    psc_json_put_string(json, "type", type->type_name);
    psc_json_put_string(json, "tag", *type->tag ? type->tag : NULL);
    psc_json_put_unsigned(json, "size", type->size);
    psc_json_put_unsigned(json, "instances", type->instances);
    psc_json_put_unsigned(json, "samples", type->samples);
    put_known(json, "memory-bound", type->memory_bound);
    put_known(json, "working-set", type->working_set);
    psc_json_put_bool(json, "is-scalar", type->is_scalar);
    psc_json_put_string(json, "file", type->file);
    put_known(json, "line", type->line ? (int64_t)type->line : PSC_UNKNOWN);
    put_known(json, "line-offset", isnan(type->line_offset_share) ? PSC_UNKNOWN : (int64_t)type->line_offset);
    psc_json_put_number(json, "line-offset-share", type->line_offset_share);
    psc_json_put_number(json, "cache-lines", type->mean_lines);

    psc_json_begin_array(json, "members", PSC_JSON_LINES);
    for (size_t i = 0; psc_type_usage_field(type, i); i++)
        write_field(view, json, psc_type_usage_field(type, i));
    psc_json_end(json);
    const psc_hot_instance *instance;
    psc_json_begin_array(json, "hottest", PSC_JSON_INLINE);
    for (size_t i = 0; (instance = psc_view_instance(view, type, i)); i++) {
        psc_json_begin_object(json, NULL, PSC_JSON_INLINE);
        put_place(json, instance->address, instance->process_id, instance->samples);
        psc_json_end(json);
    }
    psc_json_end(json);
    psc_json_end(json);
}

static void write_shared_line(struct psc_json *json, const psc_shared_line *line)
{
    psc_json_begin_object(json, NULL, PSC_JSON_INLINE);
    put_place(json, line->address, line->process_id, line->samples);
    psc_json_put_unsigned(json, "threads", line->threads);
    psc_json_put_bool(json, "false-sharing", line->is_false_sharing);
    psc_json_put_bool(json, "true-sharing", line->is_true_sharing);
    put_known(json, "modified-hits", line->modified_hits);

    const psc_line_access *access;
    psc_json_begin_array(json, "accesses", PSC_JSON_LINES);
    for (size_t i = 0; (access = psc_shared_line_access(line, i)); i++) {
        psc_json_begin_object(json, NULL, PSC_JSON_INLINE);
        psc_json_put_number(json, "thread", access->thread_id);
        psc_json_put_unsigned(json, "offset", access->offset);
        put_known(json, "width", access->width ? (int64_t)access->width : PSC_UNKNOWN);
        psc_json_put_string(json, "type", access->type ? access->type->name : NULL);
        psc_json_put_string(json, "member", access->field ? access->field->name : NULL);
        psc_json_put_unsigned(json, "reads", access->reads);
        psc_json_put_unsigned(json, "writes", access->writes);
        put_known(json, "modified-hits", access->modified_hits);
        put_source(json, access->source);
        psc_json_end(json);
    }
    psc_json_end(json);
    psc_json_end(json);
}

static void write_advice(struct psc_json *json, const psc_advice *advice)
{
    psc_json_begin_object(json, NULL, PSC_JSON_INLINE);
    psc_json_put_string(json, "kind", advice->kind);
    psc_json_put_string(json, "type", advice->type->type_name);
    psc_json_begin_array(json, "order", PSC_JSON_INLINE);
    for (const char *const *name = advice->order; *name; name++)
        psc_json_put_string(json, NULL, *name);
    psc_json_end(json);
    psc_json_begin_object(json, "saving", PSC_JSON_INLINE);
    psc_json_put_number(json, "low", advice->low);
    psc_json_put_number(json, "high", advice->high);
    psc_json_end(json);
    psc_json_put_string(json, "evidence", advice->evidence);
    psc_json_put_string(json, "declaration", advice->declaration);
    psc_json_end(json);
}

static void put_facts(struct psc_json *json, const psc_memory_facts *facts)
{
    psc_json_put_string(json, "method", facts->method);
    psc_json_put_unsigned(json, "version", VERSION);
    psc_json_put_unsigned(json, "samples", facts->samples);
    put_known(json, "memory-bound", facts->memory_bound);
    psc_json_put_unsigned(json, "unattributed", facts->unattributed);
    psc_json_put_unsigned(json, "lost", facts->lost);
    psc_json_put_string(json, "measures", facts->measures_time ? "time" : "accesses");
    psc_json_put_bool(json, "user-only", facts->user_only);
    psc_json_put_unsigned(json, "line-size", facts->line_size);
    psc_json_begin_object(json, "origins", PSC_JSON_INLINE);
    psc_json_put_unsigned(json, "hardware", facts->from_hardware);
    psc_json_put_unsigned(json, "reconstructed", facts->reconstructed);
    psc_json_put_unsigned(json, "inferred", facts->inferred);
    psc_json_end(json);
    psc_json_begin_object(json, "unattributed-by-cause", PSC_JSON_INLINE);
    psc_json_put_unsigned(json, "no-access", facts->no_access);
    psc_json_put_unsigned(json, "unresolved", facts->unresolved);
    psc_json_put_unsigned(json, "unregistered", facts->unregistered);
    psc_json_end(json);
    psc_json_put_unsigned(json, "compiler-data", facts->compiler_data);
    psc_json_begin_object(json, "registrations", PSC_JSON_INLINE);
    psc_json_put_unsigned(json, "confirmed", facts->confirmed);
    psc_json_put_unsigned(json, "contradicted", facts->contradicted);
    psc_json_end(json);
}

static void put_findings(const struct psc_memory_view *view, struct psc_json *json)
{
    const psc_advice *advice;
    psc_json_begin_array(json, "advice", PSC_JSON_LINES);
    for (size_t i = 0; (advice = psc_memory_report_advice(view->report, i)); i++)
        if (!view->selected || advice->type == view->selected)
            write_advice(json, advice);
    psc_json_end(json);

    struct psc_line_walk walk = {0};
    psc_json_begin_array(json, "sharing", PSC_JSON_LINES);
    for (const psc_shared_line *line; (line = psc_view_next_line(view, &walk));)
        write_shared_line(json, line);
    psc_json_end(json);

    psc_json_begin_array(json, "unplaced", PSC_JSON_LINES);
    for (size_t i = 0; !is_past_limit(view, i) && psc_memory_report_unplaced(view->report, i); i++)
        write_source_samples(json, psc_memory_report_unplaced(view->report, i));
    psc_json_end(json);
}

void psc_memory_write_json(const struct psc_memory_view *view)
{
    struct psc_json json = {.text = view->text};
    psc_json_begin_object(&json, NULL, PSC_JSON_LINES);
    put_facts(&json, &view->report->facts);
    psc_json_begin_array(&json, "types", PSC_JSON_LINES);
    for (size_t i = 0; psc_view_type(view, i); i++)
        write_type(view, &json, psc_view_type(view, i));
    psc_json_end(&json);
    put_findings(view, &json);
    psc_json_begin_array(&json, "warnings", PSC_JSON_LINES);
    PSC_EACH (warning, &view->report->warnings)
        psc_json_put_string(&json, NULL, *warning);
    psc_json_end(&json);
    psc_json_end(&json);
}
