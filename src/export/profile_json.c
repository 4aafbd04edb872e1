/* The top functions as JSON. The page embeds the same members. */
#include "export/profile.h"

static void put_known(struct psc_json *json, const char *key, bool is_known, uint64_t number)
{
    if (is_known)
        psc_json_put_unsigned(json, key, number);
    else
        psc_json_put_null(json, key);
}

void psc_write_function_members(struct psc_json *json, const psc_function *function)
{
    psc_json_put_string(json, "name", function->name);
    psc_json_put_string(json, "module", function->module);
    psc_json_put_unsigned(json, "self", function->self);
    psc_json_put_unsigned(json, "total", function->total);
    psc_json_put_unsigned(json, "self_samples", function->self_samples);
    psc_json_put_unsigned(json, "total_samples", function->total_samples);
    psc_json_put_string(json, "file", function->file);
    put_known(json, "line", function->file, function->line);
    psc_json_put_bool(json, "has_name", function->has_name);
    psc_json_put_bool(json, "is_inlined", function->is_inlined);
    psc_json_put_bool(json, "is_kernel", function->is_kernel);
}

static void write_context_members(struct psc_json *json, unsigned keys, const psc_function *row)
{
    if (keys & PSC_KEYS_WITH_COMMAND)
        psc_json_put_string(json, "command", row->command);
    if (keys & PSC_KEY_PROCESS)
        put_known(json, "process_id", row->process_id >= 0, (uint64_t)row->process_id);
    if (keys & PSC_KEY_THREAD)
        put_known(json, "thread_id", row->thread_id >= 0, (uint64_t)row->thread_id);
    if (keys & PSC_KEY_CPU)
        put_known(json, "cpu_id", row->cpu_id >= 0, (uint64_t)row->cpu_id);
    if (keys & PSC_KEY_LABEL)
        psc_json_put_string(json, "label", row->label);
}

void psc_write_event_members(struct psc_json *json, const struct psc_event_profile *event)
{
    const psc_profile_event *summary = &event->summary;
    psc_json_put_string(json, "name", summary->name);
    psc_json_put_unsigned(json, "samples", summary->samples);
    psc_json_put_unsigned(json, "weight", summary->weight);
    psc_json_put_string(json, "unit", summary->unit);
    psc_json_put_unsigned(json, "unnamed", summary->unnamed);
    psc_json_put_unsigned(json, "unweighed", summary->unweighed);
    psc_json_put_unsigned(json, "truncated", summary->truncated);
    psc_json_put_bool(json, "user_only", summary->user_only);
    psc_json_put_bool(json, "has_callers", summary->has_callers);
    put_known(json, "wall_time", summary->last_time, summary->last_time - summary->first_time);
}

void psc_write_recording_members(struct psc_json *json, const psc_profile *profile)
{
    const psc_recording_facts *facts = psc_recording_describe(profile->recording);
    const char *message;
    psc_json_put_unsigned(json, "version", 1);
    psc_json_put_unsigned(json, "lost", facts->lost);
    psc_json_put_unsigned(json, "throttled", facts->throttled);
    psc_json_begin_array(json, "warnings", PSC_JSON_INLINE);
    for (size_t i = 0; (message = psc_recording_warning(profile->recording, i)); i++)
        psc_json_put_string(json, NULL, message);
    for (size_t i = 0; (message = psc_profile_warning(profile, i)); i++)
        psc_json_put_string(json, NULL, message);
    psc_json_end(json);
    psc_json_put_string(json, "method", facts->method);
    psc_json_begin_array(json, "remarks", PSC_JSON_INLINE);
    for (size_t i = 0; (message = psc_recording_remark(profile->recording, i)); i++)
        psc_json_put_string(json, NULL, message);
    psc_json_end(json);
}

void psc_write_profile_json(const struct psc_profile_view *view, struct psc_text *text,
                            const psc_output *output)
{
    struct psc_json json = {.text = text};
    psc_json_begin_object(&json, NULL, PSC_JSON_INLINE);
    psc_write_recording_members(&json, view->profile);
    psc_json_begin_array(&json, "events", PSC_JSON_LINES);
    PSC_EACH (event, view) {
        psc_json_begin_object(&json, NULL, PSC_JSON_INLINE);
        psc_write_event_members(&json, event);
        psc_json_begin_array(&json, "functions", PSC_JSON_LINES);
        for (size_t i = 0; i < psc_rows_to_write(event, output); i++) {
            psc_json_begin_object(&json, NULL, PSC_JSON_INLINE);
            psc_write_function_members(&json, event->ranking.items[i]);
            write_context_members(&json, view->profile->keys, event->ranking.items[i]);
            psc_json_end(&json);
        }
        psc_json_end(&json);
        psc_json_end(&json);
    }
    psc_json_end(&json);
    psc_json_end(&json);
}
