/* A region report as JSON, with a line for each value and each thread. */
#include "export/region_write.h"

static void put_id(struct psc_json *json, const char *key, int64_t id)
{
    if (id < 0)
        psc_json_put_null(json, key);
    else
        psc_json_put_unsigned(json, key, (uint64_t)id);
}

static void put_raw(struct psc_json *json, const psc_value *value)
{
    psc_json_put_unsigned(json, "raw", value->raw > INT64_MAX ? INT64_MAX : value->raw);
}

static void put_scopes(struct psc_json *json, const psc_value of[SCOPE_COUNT], bool with_raw)
{
    for (int scope = SCOPE_OWN; scope <= SCOPE_ALL; scope++) {
        psc_json_begin_object(json, scope == SCOPE_OWN ? "own" : "all_threads", PSC_JSON_INLINE);
        psc_json_put_value(json, &of[scope]);
        if (with_raw)
            put_raw(json, &of[scope]);
        psc_json_end(json);
    }
}

static void begin_value(struct psc_json *json, const psc_value *total, double min, double max)
{
    psc_json_begin_object(json, NULL, PSC_JSON_INLINE);
    psc_json_put_string(json, "name", total->name);
    psc_json_put_value(json, total);
    psc_json_put_number(json, "min", min);
    psc_json_put_number(json, "max", max);
}

static void begin_region(struct psc_json *json, const char *name, uint64_t calls, uint64_t threads)
{
    psc_json_begin_object(json, NULL, PSC_JSON_INLINE);
    psc_json_put_string(json, "name", name);
    psc_json_put_unsigned(json, "calls", calls);
    psc_json_put_unsigned(json, "threads", threads);
}

static void put_summary_value(struct psc_json *json, const struct psc_summary_value *value)
{
    const psc_region_value *spread = &value->api;
    begin_value(json, spread->total, spread->min, spread->max);
    psc_json_put_number(json, "process_min", spread->process_min);
    psc_json_put_number(json, "process_mean", spread->process_mean);
    psc_json_put_number(json, "process_max", spread->process_max);
    psc_json_put_number(json, "imbalance", spread->imbalance);
    put_id(json, "max_rank", spread->max_rank);
    psc_json_put_number(json, "thread_min", spread->thread_min);
    psc_json_put_number(json, "thread_mean", spread->thread_mean);
    psc_json_put_number(json, "thread_max", spread->thread_max);
    psc_json_put_number(json, "thread_imbalance", spread->thread_imbalance);
    put_scopes(json, value->of, false);
    psc_json_end(json);
}

static void put_summary(struct psc_json *json, const struct psc_region_summary *summary)
{
    begin_region(json, summary->api.name, summary->api.calls, summary->api.threads);
    psc_json_put_unsigned(json, "processes", summary->api.processes);
    psc_json_begin_array(json, "values", PSC_JSON_LINES);
    PSC_EACH (value, &summary->values) {
        if (!value->is_hidden)
            put_summary_value(json, value);
    }
    psc_json_end(json);
    psc_json_end(json);
}

static void put_thread(struct psc_json *json, const struct psc_process_thread *thread)
{
    psc_json_begin_object(json, NULL, PSC_JSON_INLINE);
    put_id(json, "tid", thread->api.tid);
    psc_json_put_string(json, "name", thread->api.name);
    psc_json_put_unsigned(json, "calls", thread->api.calls);
    psc_json_put_bool(json, "in_imbalance", thread->shares_work);
    psc_json_begin_object(json, "values", PSC_JSON_INLINE);
    PSC_EACH (value, &thread->values) {
        psc_json_begin_object(json, value->name, PSC_JSON_INLINE);
        psc_json_put_number(json, "value", value->value);
        psc_json_put_string(json, "status", psc_status_name(value->status));
        psc_json_end(json);
    }
    psc_json_end(json);
    psc_json_end(json);
}

static void put_process_region(struct psc_json *json, const struct psc_process_region *region)
{
    begin_region(json, region->name, region->calls, region->threads);
    psc_json_begin_array(json, "values", PSC_JSON_LINES);
    PSC_EACH (value, &region->values) {
        begin_value(json, &value->of[SCOPE_TOTAL], value->min, value->max);
        put_raw(json, &value->of[SCOPE_TOTAL]);
        if (value->is_hidden)
            psc_json_put_bool(json, "hidden", true);
        if (psc_scopes_differ(value->of))
            put_scopes(json, value->of, true);
        psc_json_end(json);
    }
    psc_json_end(json);
    psc_json_begin_array(json, "by_thread", PSC_JSON_LINES);
    PSC_EACH (thread, &region->by_thread)
        put_thread(json, thread);
    psc_json_end(json);
    psc_json_end(json);
}

static void put_process(struct psc_json *json, const struct psc_process_report *process)
{
    psc_json_begin_object(json, NULL, PSC_JSON_INLINE);
    psc_json_put_string(json, "host", process->host);
    put_id(json, "pid", process->pid);
    put_id(json, "rank", process->rank);
    put_id(json, "started_us", process->started);
    put_id(json, "written_us", process->written);
    put_id(json, "parent_pid", process->parent);
    psc_json_put_bool(json, "forked", process->is_forked);
    put_id(json, "ranks", process->ranks);
    psc_json_put_string(json, "run", process->run);
    psc_json_begin_array(json, "warnings", PSC_JSON_INLINE);
    PSC_EACH (warning, &process->warnings)
        psc_json_put_string(json, NULL, *warning);
    psc_json_end(json);
    psc_json_begin_array(json, "regions", PSC_JSON_LINES);
    PSC_EACH (region, &process->regions)
        put_process_region(json, region);
    psc_json_end(json);
    psc_json_end(json);
}

void psc_region_write_json(const psc_region_report *report, struct psc_text *text)
{
    struct psc_json json = {.text = text};
    psc_json_begin_object(&json, NULL, PSC_JSON_LINES);
    psc_json_put_string(&json, "format", PSC_REPORT_FORMAT);
    psc_json_put_unsigned(&json, "version", PSC_REPORT_VERSION);
    psc_json_begin_array(&json, "warnings", PSC_JSON_LINES);
    PSC_EACH (warning, &report->warnings.strings)
        psc_json_put_string(&json, NULL, *warning);
    psc_json_end(&json);
    psc_json_begin_array(&json, "regions", PSC_JSON_LINES);
    PSC_EACH (summary, &report->summaries)
        put_summary(&json, summary);
    psc_json_end(&json);
    psc_json_begin_array(&json, "processes", PSC_JSON_LINES);
    PSC_EACH (process, &report->processes)
        put_process(&json, process);
    psc_json_end(&json);
    psc_json_end(&json);
}
