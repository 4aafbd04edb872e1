/* What the page knows of a recording, but for its stacks and samples. Long lists have arrays for rows. */
#include "export/page.h"

static void write_strings(struct psc_json *json, const char *key, const struct psc_strset *set)
{
    psc_json_begin_array(json, key, PSC_JSON_DENSE);
    PSC_EACH (string, &set->strings)
        psc_json_put_string(json, NULL, *string);
    psc_json_end(json);
}

static void write_row(struct psc_json *json, const uint64_t *numbers, size_t count)
{
    psc_json_begin_array(json, NULL, PSC_JSON_DENSE);
    for (size_t i = 0; i < count; i++)
        psc_json_put_unsigned(json, NULL, numbers[i]);
    psc_json_end(json);
}

static bool is_thinned(const struct psc_history *history, size_t event)
{
    PSC_EACH (track, &history->tracks) {
        if (track->key.kind == PSC_TRACK_SAMPLES && track->key.event == event && track->stride > 1)
            return true;
    }
    return false;
}

/* So that the table of the whole recording is exact, even where not every stack is kept. */
static void write_exact_functions(struct psc_json *json, const struct psc_history *history,
                                  const struct psc_event_profile *event)
{
    psc_json_begin_array(json, "exact", PSC_JSON_DENSE);
    PSC_EACH (row, &event->tree.rows) {
        const uint64_t numbers[] = {psc_history_find_function(history, row), row->function.self,
                                    row->function.total, row->function.self_samples};
        if (numbers[0] != PSC_MAP_NONE)
            write_row(json, numbers, PSC_COUNT_OF(numbers));
    }
    psc_json_end(json);
}

static void write_events(struct psc_json *json, const struct psc_history *history)
{
    psc_json_begin_array(json, "events", PSC_JSON_LINES);
    for (size_t i = 0; i < history->event_count; i++) {
        const struct psc_event_profile *event = &history->events[i];
        psc_json_begin_object(json, NULL, PSC_JSON_DENSE);
        psc_write_event_members(json, event);
        psc_json_put_number(json, "time_scale", psc_history_time_scale(history, event));
        if (is_thinned(history, i))
            write_exact_functions(json, history, event);
        psc_json_end(json);
    }
    psc_json_end(json);
}

static void write_threads(struct psc_json *json, const struct psc_history *history)
{
    psc_json_begin_array(json, "threads", PSC_JSON_DENSE);
    PSC_EACH (thread, &history->threads) {
        psc_json_begin_array(json, NULL, PSC_JSON_DENSE);
        psc_json_put_number(json, NULL, thread->process);
        psc_json_put_number(json, NULL, thread->thread);
        psc_json_put_string(json, NULL, psc_pass_command(history->pass, thread->thread));
        psc_json_put_unsigned(json, NULL, thread->start - history->start);
        psc_json_put_unsigned(json, NULL, thread->end - history->start);
        psc_json_end(json);
    }
    psc_json_end(json);
}

static void write_tracks(struct psc_json *json, const struct psc_history *history)
{
    psc_json_begin_array(json, "tracks", PSC_JSON_DENSE);
    PSC_EACH (track, &history->tracks) {
        const uint64_t numbers[] = {track->key.kind, track->key.event, track->key.thread, track->key.label,
                                    track->kept.count};
        write_row(json, numbers, PSC_COUNT_OF(numbers));
    }
    psc_json_end(json);
}

static void write_functions(struct psc_json *json, const struct psc_history *history)
{
    psc_json_begin_array(json, "functions", PSC_JSON_DENSE);
    PSC_EACH (function, &history->functions) {
        psc_json_begin_array(json, NULL, PSC_JSON_DENSE);
        psc_json_put_string(json, NULL, function->name);
        psc_json_put_unsigned(json, NULL, function->module);
        psc_json_put_unsigned(json, NULL, function->kind);
        psc_json_put_unsigned(json, NULL, function->has_name);
        psc_json_put_unsigned(json, NULL, function->is_inlined);
        psc_json_end(json);
    }
    psc_json_end(json);
}

void psc_write_history_members(struct psc_json *json, const struct psc_history *history)
{
    const psc_recording *recording = history->profile->recording;
    const psc_host *host = psc_recording_host(recording);
    const uint64_t filters = psc_pass_filtered_values(history->pass);
    char start[PSC_NUMBER_SIZE];
    *psc_put_decimal(start, history->start) = '\0';
    psc_write_recording_members(json, history->profile);
    psc_json_put_string(json, "cpu", host ? psc_host_describe(host)->cpu_name : "");
    psc_json_put_string(json, "kernel", host ? psc_host_describe(host)->kernel : "");
    psc_json_put_unsigned(json, "recorded_samples", psc_recording_describe(recording)->samples);
    psc_json_put_bool(json, "is_filtered", filters & ~PSC_EVENT_NAME);
    psc_json_put_bool(json, "has_whole_threads", !(filters & (PSC_LABEL | PSC_CPU_ID)));
    psc_json_put_bool(json, "has_lines", !psc_pass_resolver(history->pass)->options.exclude_lines);
    psc_json_put_string(json, "start", start); /* a double would round it */
    psc_json_put_unsigned(json, "duration", history->end - history->start);
    psc_json_put_unsigned(json, "tick", history->tick);
    psc_json_put_unsigned(json, "places", history->places.count);
    psc_json_put_unsigned(json, "nodes", history->nodes.count);
    write_events(json, history);
    write_threads(json, history);
    write_tracks(json, history);
    write_strings(json, "labels", &history->labels);
    write_strings(json, "modules", &history->modules);
    write_strings(json, "files", &history->files);
    write_functions(json, history);
}
