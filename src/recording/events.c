/* A recording's events: the layout of their records, their ids, and what they are. */
#include "recording/recording.h"

#include "host/host.h"
#include "recording/fields.h"

enum {
    BEFORE_TIME = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
    BEFORE_ID = BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
    HEAD = BEFORE_ID | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD,
    TRAILER_FROM_ID = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
    TRAILER_FROM_TIME = PERF_SAMPLE_TIME | TRAILER_FROM_ID,
    TRAILER = PERF_SAMPLE_TID | TRAILER_FROM_TIME,
    HEADER_SIZE = sizeof(struct perf_event_header),
};

static uint16_t size_of_fields(uint64_t fields)
{
    return (uint16_t)(__builtin_popcountll(fields) * 8);
}

static void lay_out(struct psc_evsel *event)
{
    const uint64_t type = event->attr.sample_type;
    event->head_size = HEADER_SIZE + size_of_fields(type & HEAD);
    event->is_tail_a_callchain = (type & ~(uint64_t)HEAD) == PERF_SAMPLE_CALLCHAIN;
    event->time_offset = type & PERF_SAMPLE_TIME ? HEADER_SIZE + size_of_fields(type & BEFORE_TIME) : 0;
    if (event->attr.sample_id_all) {
        event->trailer_size = size_of_fields(type & TRAILER);
        event->time_from_end = type & PERF_SAMPLE_TIME ? size_of_fields(type & TRAILER_FROM_TIME) : 0;
    }
}

/* All events keep their id in one place, or nobody could tell whose a record is. */
static void locate_ids(psc_recording *recording)
{
    const struct perf_event_attr *first = &recording->events.items[0].attr;
    if (first->sample_type & PERF_SAMPLE_IDENTIFIER) {
        recording->id_offset = HEADER_SIZE;
        recording->id_from_end = sizeof(uint64_t);
    } else if (first->sample_type & PERF_SAMPLE_ID) {
        recording->id_offset = HEADER_SIZE + size_of_fields(first->sample_type & BEFORE_ID);
        recording->id_from_end = size_of_fields(first->sample_type & TRAILER_FROM_ID);
    }
    if (!first->sample_id_all)
        recording->id_from_end = 0;
}

struct psc_evsel *psc_recording_add_event(psc_recording *recording, const void *attr, size_t attr_size)
{
    if (recording->events.count == PSC_MAX_EVENTS)
        return psc_fail_null(E2BIG, "the recording has more than %d events, which is the limit",
                             PSC_MAX_EVENTS);

    /* Later versions add nothing that decoding needs, and an older perf refuses them. */
    struct psc_evsel event = {.index = (uint32_t)recording->events.count, .counter = PSC_MAP_NONE};
    memcpy(&event.attr, attr, attr_size < PSC_PERF_ATTR_SIZE ? attr_size : PSC_PERF_ATTR_SIZE);
    event.attr.size = PSC_PERF_ATTR_SIZE;
    lay_out(&event);
    if (psc_array_push(&recording->events, event) < 0)
        return NULL;
    if (recording->events.count == 2)
        locate_ids(recording);
    return &recording->events.items[event.index];
}

/* Members of a group write no records, but perf wants every event to have the same kind of them. */
void psc_recording_align_events(psc_recording *recording)
{
    const struct perf_event_attr *model = NULL;
    PSC_EACH (event, &recording->events)
        model = model || !event->attr.sample_period ? model : &event->attr;
    PSC_EACH (event, &recording->events) {
        if (!model || event->attr.sample_period || event->attr.sample_id_all)
            continue;
        event->attr.sample_type = model->sample_type;
        event->attr.sample_id_all = model->sample_id_all;
        event->attr.read_format = model->read_format;
        lay_out(event);
    }
    if (recording->events.count > 1)
        locate_ids(recording);
}

struct id_key {
    const struct psc_event_id *ids;
    uint64_t id;
};

static bool has_id(const void *key, uint32_t index)
{
    const struct id_key *wanted = key;
    return wanted->ids[index].id == wanted->id;
}

const struct psc_evsel *psc_recording_find_event(const psc_recording *recording, uint64_t id)
{
    const struct id_key key = {recording->ids.items, id};
    const uint32_t index = psc_map_find(&recording->id_map, psc_hash_u64(id, 0), has_id, &key);
    return index == PSC_MAP_NONE ? NULL : &recording->events.items[key.ids[index].event];
}

int psc_recording_add_id(psc_recording *recording, struct psc_evsel *event, uint64_t id)
{
    if (psc_recording_find_event(recording, id))
        return 0;
    if (psc_array_push(&event->ids, id) < 0 ||
        psc_array_push(&recording->ids, (struct psc_event_id){id, event->index}) < 0)
        return -ENOMEM;
    return psc_map_add(&recording->id_map, psc_hash_u64(id, 0), recording->ids.count - 1);
}

/* Old and unfinished files have no names. */
static char *make_up_name(const struct perf_event_attr *attr)
{
    static const char *const hardware[] = {"cycles",       "instructions", "cache-references",
                                           "cache-misses", "branches",     "branch-misses"};
    static const char *const software[] = {"cpu-clock",        "task-clock",     "page-faults",
                                           "context-switches", "cpu-migrations", "minor-faults",
                                           "major-faults"};
    if (attr->type == PERF_TYPE_HARDWARE && attr->config < PSC_COUNT_OF(hardware))
        return psc_strdup(hardware[attr->config]);
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config < PSC_COUNT_OF(software))
        return psc_strdup(software[attr->config]);
    return psc_strprintf("type-%u-config-0x%llx", attr->type, attr->config);
}

static psc_mechanism mechanism_of(const psc_host *host, const struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK)
        return PSC_MECHANISM_TIMER;
    if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT ||
        attr->type == PERF_TYPE_BREAKPOINT)
        return PSC_MECHANISM_SOFTWARE;

    const struct psc_pmu *pmu = psc_host_pmu_of_type(host, attr->type);
    if (pmu && pmu->kind == PMU_TRACING)
        return PSC_MECHANISM_SOFTWARE;
    if (pmu && pmu->kind == PMU_IBS)
        return strcmp(pmu->name, "ibs_fetch") == 0 ? PSC_MECHANISM_IBS_FETCH : PSC_MECHANISM_IBS_OP;

    /* On AMD the kernel hands precise core events to IBS. */
    const psc_vendor vendor = psc_host_describe(host)->vendor;
    if (attr->precise_ip && vendor == PSC_VENDOR_AMD)
        return PSC_MECHANISM_IBS_OP;
    return attr->precise_ip && vendor == PSC_VENDOR_INTEL ? PSC_MECHANISM_PEBS : PSC_MECHANISM_COUNTER;
}

int psc_event_prepare(const psc_recording *recording, struct psc_evsel *event)
{
    const struct perf_event_attr *attr = &event->attr;
    if (!event->name && !(event->name = make_up_name(attr)))
        return -ENOMEM;

    psc_recorded_event *facts = &event->facts;
    facts->name = event->name;
    facts->period = attr->freq ? 0 : attr->sample_period;
    facts->frequency = attr->freq ? attr->sample_freq : 0;
    facts->mechanism = mechanism_of(recording->host, attr);
    facts->precise_ip = attr->precise_ip;
    facts->user_only = attr->exclude_kernel && !attr->exclude_user;

    const uint64_t implied = PSC_EVENT_NAME | (facts->period ? PSC_PERIOD : 0);
    facts->values = psc_sample_type_values(attr->sample_type, facts->mechanism) | implied;
    event->head_values = psc_sample_type_values(attr->sample_type & HEAD, facts->mechanism) | implied;
    event->tail_values = psc_sample_type_values(attr->sample_type & ~(uint64_t)HEAD, facts->mechanism);
    return 0;
}
