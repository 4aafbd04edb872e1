/* The profile's part of the page: its elements, and the data from which page/profile.js draws. */
#include "export/html.h"

static const char elements[] = {
#include "profile.html.inc"
};
static const char style[] = {
#include "profile.css.inc"
};
static const char script[] = {
#include "profile.js.inc"
};

enum { MAX_TIMELINES = 64, MAX_CALLS = 100000 };

static const double smallest_share = 1e-5;

static void write_functions(struct psc_json *json, const struct psc_event_profile *event)
{
    static const char *const kinds[] = {[CODE_NONE] = "command",
                                        [CODE_PROGRAM] = "program",
                                        [CODE_LIBRARY] = "library",
                                        [CODE_KERNEL] = "kernel"};
    psc_json_begin_array(json, "functions", PSC_JSON_LINES);
    PSC_EACH (row, &event->tree.rows) {
        psc_json_begin_object(json, NULL, PSC_JSON_DENSE);
        psc_write_function_members(json, &row->function);
        psc_json_put_string(json, "kind", kinds[psc_code_kind(&row->function)]);
        psc_json_end(json);
    }
    psc_json_end(json);
}

/*
 * The least weight of a call on the page, so that it stays a few megabytes however long the recording and
 * however deep its stacks. A call weighs no more than its caller, so what remains is a tree.
 */
static uint64_t smallest_weight(const struct psc_event_profile *event)
{
    const uint64_t least = (uint64_t)(smallest_share * (double)event->summary.weight) + 1;
    size_t counts[64] = {0}; /* of the calls that have so many doublings of `least` */
    PSC_EACH (call, &event->tree.calls) {
        if (call->total >= least)
            counts[63 - __builtin_clzll(call->total / least)]++;
    }
    size_t doublings = 63, count = 0;
    for (; doublings > 0 && (count += counts[doublings]) + counts[doublings - 1] <= MAX_CALLS; doublings--)
        continue;
    return least << doublings;
}

/* Each is [function, depth, total, total samples]. */
static void write_calls(struct psc_json *json, const struct psc_event_profile *event)
{
    const uint64_t least = smallest_weight(event);
    psc_json_begin_array(json, "calls", PSC_JSON_DENSE);
    PSC_EACH (call, &event->tree.calls) {
        if (!call->function || call->total < least)
            continue;
        psc_json_begin_array(json, NULL, PSC_JSON_DENSE);
        psc_json_put_unsigned(json, NULL, psc_row_index(&event->tree, call->function));
        psc_json_put_unsigned(json, NULL, call->depth);
        psc_json_put_unsigned(json, NULL, call->total);
        psc_json_put_unsigned(json, NULL, call->total_samples);
        psc_json_end(json);
    }
    psc_json_end(json);
}

static void write_buckets(struct psc_json *json, const char *name, const uint64_t buckets[PSC_TIME_BUCKETS])
{
    psc_json_begin_array(json, name, PSC_JSON_DENSE);
    for (size_t i = 0; i < PSC_TIME_BUCKETS; i++)
        psc_json_put_unsigned(json, NULL, buckets[i]);
    psc_json_end(json);
}

/* One row of the timeline, for a thread or for the sum of several. */
static void write_timeline(struct psc_json *json, const struct psc_timeline *timelines, size_t count)
{
    uint64_t buckets[PSC_TIME_BUCKETS] = {0};
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < PSC_TIME_BUCKETS; j++)
            buckets[j] += timelines[i].buckets[j];
    }
    psc_json_begin_object(json, NULL, PSC_JSON_DENSE);
    psc_json_put_unsigned(json, "count", count);
    psc_json_put_number(json, "thread", timelines->thread);
    psc_json_put_string(json, "name", timelines->command);
    write_buckets(json, "samples", buckets);
    psc_json_end(json);
}

static void write_event(struct psc_json *json, const struct psc_event_profile *event)
{
    const struct psc_timelines *timelines = &event->timelines;
    psc_json_begin_object(json, NULL, PSC_JSON_DENSE);
    psc_write_event_members(json, event);
    write_functions(json, event);
    write_calls(json, event);
    psc_json_begin_array(json, "threads", PSC_JSON_LINES);
    for (size_t i = 0; i < timelines->count && i < MAX_TIMELINES; i++)
        write_timeline(json, &timelines->items[i], i + 1 < MAX_TIMELINES ? 1 : timelines->count - i);
    psc_json_end(json);
    psc_json_end(json);
}

static void write_recording(struct psc_json *json, const psc_profile *profile)
{
    const psc_host *host = psc_recording_host(profile->recording);
    const psc_recording_facts *facts = psc_recording_describe(profile->recording);
    psc_write_recording_members(json, profile);
    psc_json_put_string(json, "cpu", host ? psc_host_describe(host)->cpu_name : "");
    psc_json_put_string(json, "kernel", host ? psc_host_describe(host)->kernel : "");
    psc_json_put_unsigned(json, "duration", facts->last_time - facts->first_time);
    write_buckets(json, "lost_over_time", profile->lost);
    write_buckets(json, "throttled_over_time", profile->throttled);
}

static int write_section(const void *context, struct text *text)
{
    const struct psc_profile_view *view = context;
    struct psc_json json = {.text = text};
    psc_text_string(text, elements);
    psc_text_string(text, "<script type=\"application/json\" id=\"profile-data\">\n");
    psc_json_begin_object(&json, NULL, PSC_JSON_DENSE);
    write_recording(&json, view->profile);
    psc_json_begin_array(&json, "events", PSC_JSON_LINES);
    PSC_EACH (event, view)
        write_event(&json, event);
    psc_json_end(&json);
    psc_json_end(&json);
    psc_text_string(text, "</script>\n");
    return 0;
}

struct psc_page_section psc_profile_section(const struct psc_profile_view *view)
{
    return (struct psc_page_section){style, script, write_section, view};
}
