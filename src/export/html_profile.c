/* The profile's part of the page: its elements, and the data from which page/profile.js draws. */
#include "export/html.h"

#include <inttypes.h>

static const char elements[] = {
#include "profile.html.inc"
};
static const char style[] = {
#include "profile.css.inc"
};
static const char script[] = {
#include "profile.js.inc"
};

enum { MAX_TIMELINES = 64 };

/* Smaller calls are left out, so that a page stays a few megabytes however long the recording is. */
static const double smallest_share = 1e-5;

static void write_separator(struct text *text, size_t index)
{
    if (index)
        psc_text_char(text, ',');
}

static void write_functions(struct text *text, const struct psc_event_profile *event)
{
    static const char *const kinds[] = {[CODE_NONE] = "command",
                                        [CODE_PROGRAM] = "program",
                                        [CODE_LIBRARY] = "library",
                                        [CODE_KERNEL] = "kernel"};
    psc_text_string(text, ",\n\"functions\": [");
    for (size_t i = 0; i < event->rows.count; i++) {
        write_separator(text, i);
        psc_text_string(text, "\n{");
        psc_write_function_members(text, &event->rows.items[i].function);
        psc_text_printf(text, ", \"kind\": \"%s\"}", kinds[psc_code_kind(&event->rows.items[i].function)]);
    }
    psc_text_char(text, ']');
}

/* Each is [function, depth, total, total samples]. */
static void write_calls(struct text *text, const struct psc_event_profile *event)
{
    psc_text_string(text, ",\n\"calls\": [");
    size_t count = 0;
    PSC_EACH (call, &event->calls) {
        if (!call->function || psc_share(call->total, event->summary.weight) < smallest_share)
            continue;
        write_separator(text, count++);
        psc_text_printf(text, "[%zu,%" PRIu32 ",%" PRIu64 ",%" PRIu64 "]",
                        psc_row_index(event, call->function), call->depth, call->total, call->total_samples);
    }
    psc_text_char(text, ']');
}

static void write_buckets(struct text *text, const char *name, const uint64_t buckets[PSC_TIME_BUCKETS])
{
    psc_text_printf(text, ", \"%s\": [", name);
    for (size_t i = 0; i < PSC_TIME_BUCKETS; i++) {
        write_separator(text, i);
        psc_text_decimal(text, buckets[i]);
    }
    psc_text_char(text, ']');
}

/* One row of the timeline, for a thread or for the sum of several. */
static void write_timeline(struct text *text, const psc_profile *profile,
                           const struct psc_timeline *timelines, size_t count)
{
    uint64_t buckets[PSC_TIME_BUCKETS] = {0};
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < PSC_TIME_BUCKETS; j++)
            buckets[j] += timelines[i].buckets[j];
    }
    psc_text_printf(text, "\n{\"count\": %zu, \"thread\": %d, \"name\": ", count, timelines->thread);
    psc_json_string(text, profile->threads.names.items[timelines->name]);
    write_buckets(text, "samples", buckets);
    psc_text_char(text, '}');
}

static void write_timelines(struct text *text, const psc_profile *profile,
                            const struct psc_timelines *timelines)
{
    psc_text_string(text, ",\n\"threads\": [");
    for (size_t i = 0; i < timelines->count && i < MAX_TIMELINES; i++) {
        write_separator(text, i);
        write_timeline(text, profile, &timelines->items[i], i + 1 < MAX_TIMELINES ? 1 : timelines->count - i);
    }
    psc_text_char(text, ']');
}

static void write_recording(struct text *text, const psc_profile *profile)
{
    const psc_host *host = psc_recording_host(profile->recording);
    const psc_recording_facts *facts = psc_recording_describe(profile->recording);
    psc_write_recording_members(text, profile);
    psc_text_string(text, ", \"cpu\": ");
    psc_json_string(text, host ? psc_host_describe(host)->cpu_name : "");
    psc_text_string(text, ", \"kernel\": ");
    psc_json_string(text, host ? psc_host_describe(host)->kernel : "");
    psc_text_printf(text, ", \"duration\": %" PRIu64, facts->last_time - facts->first_time);
    write_buckets(text, "lost_over_time", profile->lost);
    write_buckets(text, "throttled_over_time", profile->throttled);
}

static int write_section(const void *context, struct text *text)
{
    const struct psc_profile_view *view = context;
    psc_text_string(text, elements);
    psc_text_string(text, "<script type=\"application/json\" id=\"profile-data\">\n{");
    write_recording(text, view->profile);
    psc_text_string(text, ",\n\"events\": [");
    PSC_EACH (event, view) {
        write_separator(text, (size_t)(event - view->items));
        psc_text_string(text, "\n{");
        psc_write_event_members(text, event);
        write_functions(text, event);
        write_calls(text, event);
        write_timelines(text, view->profile, &event->timelines);
        psc_text_char(text, '}');
    }
    psc_text_string(text, "]}\n</script>\n");
    return 0;
}

struct psc_page_section psc_profile_section(const struct psc_profile_view *view)
{
    return (struct psc_page_section){style, script, write_section, view};
}
