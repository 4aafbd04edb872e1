/* The top functions as JSON. The page embeds the same members. */
#include "base/quote.h"
#include "profile/profile.h"

#include <inttypes.h>

static const char *json_flag(bool flag)
{
    return flag ? "true" : "false";
}

void psc_write_function_members(struct text *text, const psc_function *function)
{
    psc_text_string(text, "\"name\": ");
    psc_json_string(text, function->name);
    psc_text_string(text, ", \"module\": ");
    psc_json_string(text, function->module);
    psc_text_printf(text,
                    ", \"self\": %" PRIu64 ", \"total\": %" PRIu64 ", \"self_samples\": %" PRIu64
                    ", \"total_samples\": %" PRIu64 ", \"file\": ",
                    function->self, function->total, function->self_samples, function->total_samples);
    if (function->file) {
        psc_json_string(text, function->file);
        psc_text_printf(text, ", \"line\": %" PRIu32, function->line);
    } else {
        psc_text_string(text, "null, \"line\": null");
    }
    psc_text_printf(text, ", \"has_name\": %s, \"is_inlined\": %s, \"is_kernel\": %s",
                    json_flag(function->has_name), json_flag(function->is_inlined),
                    json_flag(function->is_kernel));
}

void psc_write_event_members(struct text *text, const struct psc_event_profile *event)
{
    const psc_profile_event *summary = &event->summary;
    psc_text_string(text, "\"name\": ");
    psc_json_string(text, summary->name);
    psc_text_printf(text,
                    ", \"samples\": %" PRIu64 ", \"weight\": %" PRIu64
                    ", \"unit\": \"%s\", \"unnamed\": %" PRIu64 ", \"unweighed\": %" PRIu64
                    ", \"truncated\": %" PRIu64 ", \"user_only\": %s, \"has_callers\": %s",
                    summary->samples, summary->weight, summary->unit, summary->unnamed, summary->unweighed,
                    summary->truncated, json_flag(summary->user_only), json_flag(summary->has_callers));
}

void psc_write_recording_members(struct text *text, const psc_profile *profile)
{
    const psc_recording_facts *facts = psc_recording_describe(profile->recording);
    psc_text_printf(text,
                    "\"version\": 1, \"lost\": %" PRIu64 ", \"throttled\": %" PRIu64 ", \"warnings\": [",
                    facts->lost, facts->throttled);
    const char *separator = "", *message;
    for (size_t i = 0; (message = psc_recording_warning(profile->recording, i)); i++, separator = ", ") {
        psc_text_string(text, separator);
        psc_json_string(text, message);
    }
    for (size_t i = 0; (message = psc_profile_warning(profile, i)); i++, separator = ", ") {
        psc_text_string(text, separator);
        psc_json_string(text, message);
    }
    psc_text_char(text, ']');
}

void psc_write_profile_json(const struct psc_profile_view *view, struct text *text, const psc_output *output)
{
    psc_text_char(text, '{');
    psc_write_recording_members(text, view->profile);
    psc_text_string(text, ", \"events\": [");
    PSC_EACH (event, view) {
        psc_text_string(text, event == view->items ? "\n  {" : ",\n  {");
        psc_write_event_members(text, event);
        psc_text_string(text, ", \"functions\": [");
        for (size_t i = 0; i < psc_rows_to_write(event, output); i++) {
            psc_text_string(text, i ? ",\n    {" : "\n    {");
            psc_write_function_members(text, event->ranking.items[i]);
            psc_text_char(text, '}');
        }
        psc_text_string(text, "\n  ]}");
    }
    psc_text_string(text, "\n]}\n");
}
