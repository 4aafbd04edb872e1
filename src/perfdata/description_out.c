#include "perfdata/description_out.h"

#include "base/number.h"
#include "host/host.h"
#include "recording/notes.h"

enum { MAX_STRING_LENGTH = 4095 };

static void put_counter_notes(struct psc_buffer *out, const struct psc_recorded_counter *counter)
{
    static const char *const keys[] = {
        [PSC_KIND_EVENT] = "counter", [PSC_KIND_TIME] = "time", [PSC_KIND_METRIC] = "metric"};
    char scale[PSC_NUMBER_SIZE + 1];
    *psc_put_double(scale, counter->scale) = '\0';
    psc_note_put(out, counter->is_hidden, keys[counter->kind], counter->name);
    psc_note_put(out, 0, "scale", scale);
    if (counter->unit)
        psc_note_put(out, 0, "unit", counter->unit);
    if (counter->formula)
        psc_note_put(out, 0, "formula", counter->formula);
}

static void put_text_notes(struct psc_buffer *out, const psc_recording *recording)
{
    PSC_EACH (warning, &recording->warnings)
        psc_note_put(out, 0, "warning", *warning);
    PSC_EACH (remark, &recording->remarks)
        psc_note_put(out, 0, "remark", *remark);
    if (recording->method)
        psc_note_put(out, 0, "method", recording->method);
}

/* Some repeat the closing sections, as far as decoding needs them: a killed recorder writes none. */
void psc_put_opening_notes(struct psc_buffer *out, const psc_recording *recording)
{
    psc_note_put(out, PSC_NOTES_VERSION, "version", "");
    psc_note_put(out, recording->facts.values, "values", "");
    psc_note_put(out, 0, "architecture", psc_host_describe(recording->host)->architecture);
    psc_note_put(out, 0, "cpu", psc_host_cpu_id(recording->host));
    const struct psc_pmu *pmu;
    for (size_t i = 0; (pmu = psc_host_pmu_at(recording->host, i)); i++) {
        if (pmu->kind == PMU_IBS)
            psc_note_put(out, pmu->type, "pmu", pmu->name);
    }
    PSC_EACH (event, &recording->events) {
        psc_note_put(out, event->index, "event", event->name);
        if (event->counter_name)
            psc_note_put(out, event->index, "counts", event->counter_name);
    }
    PSC_EACH (counter, &recording->counters)
        put_counter_notes(out, counter);
    put_text_notes(out, recording);
}

/* The pipe form has no length, so only the last note tells a whole one from one that was cut. */
void psc_put_closing_notes(struct psc_buffer *out, const psc_recording *recording)
{
    put_text_notes(out, recording);
    psc_note_put(out, 0, "end", "");
}

static bool put_sized_string(struct psc_buffer *out, const char *string)
{
    psc_buffer_u32(out, (uint32_t)round_up_to_8(strnlen(string, MAX_STRING_LENGTH) + 1));
    psc_buffer_string(out, string, MAX_STRING_LENGTH);
    return true;
}

static bool put_known_string(struct psc_buffer *out, const char *string)
{
    return *string && put_sized_string(out, string);
}

static bool put_cpu_count(struct psc_buffer *out, const psc_host *host)
{
    const struct psc_cpu_list *online = psc_host_online_cpus(host);
    if (psc_host_describe(host)->cpu_count <= 0 || !online->count)
        return false;
    psc_buffer_u32(out, (uint32_t)online->items[online->count - 1] + 1);
    psc_buffer_u32(out, (uint32_t)online->count);
    return true;
}

static bool put_events(struct psc_buffer *out, const psc_recording *recording)
{
    psc_buffer_u32(out, (uint32_t)recording->events.count);
    psc_buffer_u32(out, PSC_PERF_ATTR_SIZE);
    PSC_EACH (event, &recording->events) {
        psc_buffer_put(out, &event->attr, PSC_PERF_ATTR_SIZE);
        psc_buffer_u32(out, (uint32_t)event->ids.count);
        put_sized_string(out, event->name);
        psc_buffer_put(out, event->ids.items, event->ids.count * sizeof(uint64_t));
    }
    return true;
}

static bool put_pmus(struct psc_buffer *out, const psc_host *host)
{
    uint32_t count = 0;
    while (psc_host_pmu_at(host, count))
        count++;
    if (count)
        psc_buffer_u32(out, count);
    for (uint32_t i = 0; i < count; i++) {
        psc_buffer_u32(out, psc_host_pmu_at(host, i)->type);
        put_sized_string(out, psc_host_pmu_at(host, i)->name);
    }
    return count > 0;
}

/* Told of branches, perf reports those. The LBR's call stack is to become callchains instead. */
static bool has_taken_branches(const psc_recording *recording)
{
    PSC_EACH (event, &recording->events) {
        if (event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK &&
            !(event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
            return true;
    }
    return false;
}

bool psc_put_feature(struct psc_buffer *out, const psc_recording *recording, unsigned feature)
{
    const psc_host_facts *machine = psc_host_describe(recording->host);
    if (recording->features[feature].count) {
        psc_buffer_put(out, recording->features[feature].items, recording->features[feature].count);
        return true;
    }
    switch (feature) {
    case FEATURE_KERNEL:
        return put_known_string(out, machine->kernel);
    case FEATURE_ARCHITECTURE:
        return put_known_string(out, machine->architecture);
    case FEATURE_CPU_COUNT:
        return put_cpu_count(out, recording->host);
    case FEATURE_CPU_NAME:
        return put_known_string(out, machine->cpu_name);
    case FEATURE_CPU_ID:
        return put_known_string(out, psc_host_cpu_id(recording->host));
    case FEATURE_EVENTS:
        return put_events(out, recording);
    case FEATURE_BRANCH_STACK: /* empty: its being there is the news */
        return has_taken_branches(recording);
    case FEATURE_PMUS:
        return put_pmus(out, recording->host);
    default:
        return false;
    }
}
