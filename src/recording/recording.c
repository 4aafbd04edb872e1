#include "recording/recording.h"

#include "host/host.h"
#include "recording/fields.h"
#include "recording/record.h"

enum { MISC_BUILD_ID_SIZE = 1 << 15, BUILD_ID_SIZE = 20 };

psc_recording *psc_recording_new(void)
{
    psc_recording *recording = psc_calloc(1, sizeof *recording);
    if (!recording)
        return NULL;
    atomic_init(&recording->references, 1);
    recording->store = PSC_EMPTY_STORE;
    recording->facts.clock = PSC_UNKNOWN;
    return recording;
}

psc_recording *psc_recording_retain(const psc_recording *recording)
{
    psc_recording *shared = psc_unconst(recording); /* only the count ever changes */
    atomic_fetch_add(&shared->references, 1);
    return shared;
}

void psc_recording_free(psc_recording *recording)
{
    if (!recording || atomic_fetch_sub(&recording->references, 1) > 1)
        return;
    const int error = errno; /* a caller may be about to report it */
    PSC_EACH (event, &recording->events) {
        free(event->name);
        free(event->counter_name);
        free(event->ids.items);
    }
    PSC_EACH (counter, &recording->counters)
        psc_counter_release(counter);
    for (size_t i = 0; i < PSC_FEATURE_COUNT; i++)
        free(recording->features[i].items);
    free(recording->events.items);
    free(recording->ids.items);
    free(recording->counters.items);
    free(recording->build_ids.items);
    free(recording->extents.items);
    free(recording->deferred.items);
    free(recording->method);
    psc_warnings_release(&recording->remarks);
    psc_map_release(&recording->id_map);
    psc_map_release(&recording->build_id_map);
    psc_warnings_release(&recording->warnings);
    psc_store_release(&recording->store);
    psc_host_free(recording->host);
    free(recording);
    errno = error;
}

const psc_recording_facts *psc_recording_describe(const psc_recording *recording)
{
    return recording ? &recording->facts : psc_fail_null(EINVAL, "cannot describe a recording: it is NULL");
}

const psc_recorded_event *psc_recording_event(const psc_recording *recording, size_t index)
{
    return recording && index < recording->events.count ? &recording->events.items[index].facts : NULL;
}

size_t psc_recording_event_count(const psc_recording *recording)
{
    return recording ? recording->events.count : 0;
}

const struct perf_event_attr *psc_recording_attr(const psc_recording *recording, size_t event)
{
    return &recording->events.items[event].attr;
}

const psc_host *psc_recording_host(const psc_recording *recording)
{
    return recording ? recording->host : psc_fail_null(EINVAL, "cannot tell the host: the recording is NULL");
}

psc_architecture psc_recording_architecture(const psc_recording *recording)
{
    return recording->architecture;
}

const char *psc_recording_warning(const psc_recording *recording, size_t index)
{
    return recording ? psc_warnings_at(&recording->warnings, index) : NULL;
}

size_t psc_recording_warning_count(const psc_recording *recording)
{
    return recording ? recording->warnings.count : 0;
}

const char *psc_recording_remark(const psc_recording *recording, size_t index)
{
    return recording ? psc_warnings_at(&recording->remarks, index) : NULL;
}

size_t psc_recording_remark_count(const psc_recording *recording)
{
    return recording ? recording->remarks.count : 0;
}

int psc_recording_set_method(psc_recording *recording, const char *method)
{
    const int error = psc_replace_string(&recording->method, method);
    recording->facts.method = recording->method;
    return error;
}

int psc_replace_string(char **slot, const char *text)
{
    char *copy = text ? psc_strdup(text) : NULL;
    if (text && !copy)
        return -ENOMEM;
    free(*slot);
    *slot = copy;
    return 0;
}

int psc_recording_set_host(psc_recording *recording, psc_host *host)
{
    recording->host = host ? host : psc_host_from_header(&(struct psc_host_header){0});
    if (!recording->host)
        return psc_negative_errno();
    recording->architecture = psc_architecture_named(psc_host_describe(recording->host)->architecture);
    return 0;
}

struct path_key {
    const struct psc_build_id_entry *build_ids;
    const char *path;
};

static bool has_path(const void *key, uint32_t index)
{
    const struct path_key *wanted = key;
    return strcmp(wanted->build_ids[index].path, wanted->path) == 0;
}

const uint8_t *psc_recording_build_id(const psc_recording *recording, const char *path, size_t *size)
{
    const struct path_key key = {recording->build_ids.items, path};
    const uint32_t index =
        psc_map_find(&recording->build_id_map, psc_hash_bytes(path, strlen(path)), has_path, &key);
    *size = index == PSC_MAP_NONE ? 0 : key.build_ids[index].size;
    return index == PSC_MAP_NONE ? NULL : key.build_ids[index].bytes;
}

/* Each entry is a record: a process, the id padded to 24 bytes, and a path. */
int psc_recording_index_build_ids(psc_recording *recording)
{
    enum { ID_OFFSET = 12, PATH_OFFSET = 36 };
    struct psc_span table = span_of(&recording->features[FEATURE_BUILD_ID]);
    while (span_size(&table) > PATH_OFFSET && psc_record_size(table.at) > PATH_OFFSET) {
        const uint8_t *entry = take_array(&table, PATH_OFFSET, 1);
        const bool has_size = load_u16(entry + 4) & MISC_BUILD_ID_SIZE;
        const struct psc_build_id_entry id = {take_string(&table, psc_record_size(entry) - PATH_OFFSET),
                                              entry + ID_OFFSET,
                                              has_size ? entry[ID_OFFSET + BUILD_ID_SIZE] : BUILD_ID_SIZE};
        size_t size;
        if (!*id.path || id.size > BUILD_ID_SIZE || psc_recording_build_id(recording, id.path, &size))
            continue;
        if (psc_array_push(&recording->build_ids, id) < 0 ||
            psc_map_add(&recording->build_id_map, psc_hash_bytes(id.path, strlen(id.path)),
                        recording->build_ids.count - 1) < 0)
            return -ENOMEM;
    }
    return 0;
}

int psc_recording_prepare(psc_recording *recording)
{
    PSC_EACH (event, &recording->events) {
        if (psc_event_prepare(recording, event) < 0)
            return -ENOMEM;
        if (event->attr.use_clockid)
            recording->facts.clock = event->attr.clockid;
        recording->facts.available |=
            event->facts.values | PSC_THROTTLE | (event->attr.context_switch ? PSC_CONTEXT_SWITCH : 0);
    }
    recording->facts.event_count = recording->events.count;
    return psc_counters_prepare(recording);
}

/* perf adds events that never fire, to carry its mappings: their fields would be empty columns. */
static uint64_t values_present(const psc_recording *recording)
{
    uint64_t values = recording->totals.values;
    PSC_EACH (event, &recording->events) {
        if (event->facts.samples || !recording->facts.samples)
            values |= event->facts.values;
    }
    return values & ~PSC_EXTRA_VALUES;
}

int psc_recording_seal(psc_recording *recording)
{
    psc_recording_facts *facts = &recording->facts;
    facts->available |= recording->totals.values;
    if (!recording->has_asked_values)
        facts->values = values_present(recording);
    psc_extents_sort(&recording->extents);
    if (recording->totals.strays &&
        psc_warn(&recording->warnings, "%lu samples belong to no event of the recording, and were left out",
                 recording->totals.strays) < 0)
        return -ENOMEM;
    const int error = psc_store_seal(&recording->store);
    return error || !recording->totals.deferred ? error : psc_recording_index_deferred(recording);
}

static int copy_event(psc_recording *copy, const struct psc_evsel *event)
{
    struct psc_evsel *added = psc_recording_add_event(copy, &event->attr, sizeof event->attr);
    if (!added || psc_replace_string(&added->name, event->name) < 0 ||
        psc_replace_string(&added->counter_name, event->counter_name) < 0)
        return -ENOMEM;
    PSC_EACH (id, &event->ids) {
        if (psc_recording_add_id(copy, added, *id) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int copy_description(psc_recording *copy, const psc_recording *recording)
{
    copy->facts.values = recording->facts.values;
    copy->facts.available = recording->facts.available;
    copy->facts.is_truncated = recording->facts.is_truncated;
    copy->has_asked_values = true;
    copy->shared_mode = recording->shared_mode;
    copy->is_from_pipe = recording->is_from_pipe;
    int error = psc_recording_set_host(copy, psc_host_retain(recording->host));
    PSC_EACH (event, &recording->events)
        error = error ? error : copy_event(copy, event);
    PSC_EACH (counter, &recording->counters)
        error = error ? error : psc_recording_copy_counter(copy, counter);
    for (size_t i = 0; i < PSC_FEATURE_COUNT && !error; i++) {
        psc_buffer_put(&copy->features[i], recording->features[i].items, recording->features[i].count);
        error = psc_buffer_status(&copy->features[i]);
    }
    if (error || psc_warnings_append(&copy->warnings, &recording->warnings) < 0 ||
        psc_warnings_append(&copy->remarks, &recording->remarks) < 0 ||
        psc_recording_set_method(copy, recording->method) < 0 || psc_recording_index_build_ids(copy) < 0)
        return -ENOMEM;
    return psc_recording_prepare(copy);
}

psc_recording *psc_recording_copy_description(const psc_recording *recording)
{
    psc_recording *copy = psc_recording_new();
    if (copy && copy_description(copy, recording) == 0)
        return copy;
    psc_recording_free(copy);
    return NULL;
}
