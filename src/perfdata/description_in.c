/* What a file says about its events, its counters and its machine: perf's sections, and our notes. */
#include "perfdata/reader.h"

#include "base/number.h"
#include "recording/fields.h"
#include "recording/notes.h"

enum { EVENT_UPDATE_NAME = 2, MAX_WARNINGS = 256 };

static int add_pmu(struct psc_reader *reader, const char *name, uint32_t type)
{
    if (reader->pmus.count == MAX_PMUS)
        return 0;
    char *copy = psc_strdup(name);
    if (copy && psc_array_push(&reader->pmus, (struct host_header_pmu){copy, type}) == 0)
        return 0;
    free(copy);
    return -ENOMEM;
}

/* One note begins a counter, and those that follow describe it. */
static int take_counter_note(psc_recording *recording, const struct psc_note *note)
{
    const bool is_time = psc_note_is(note, "time"), is_metric = psc_note_is(note, "metric");
    if (is_time || is_metric || psc_note_is(note, "counter")) {
        struct psc_recorded_counter *added = psc_recording_add_counter(recording, note->text);
        if (!added)
            return psc_negative_errno();
        added->kind = is_time ? PSC_KIND_TIME : is_metric ? PSC_KIND_METRIC : PSC_KIND_EVENT;
        added->is_hidden = note->number != 0;
    }
    if (!recording->counters.count)
        return 0;
    struct psc_recorded_counter *counter = &recording->counters.items[recording->counters.count - 1];
    if (psc_note_is(note, "scale"))
        counter->scale = psc_strtod(note->text, NULL);
    if (psc_note_is(note, "unit"))
        return psc_replace_string(&counter->unit, note->text);
    return psc_note_is(note, "formula") ? psc_replace_string(&counter->formula, note->text) : 0;
}

static int take_note(struct psc_reader *reader, const struct psc_note *note)
{
    psc_recording *recording = reader->recording;
    struct psc_evsel *event =
        note->number < recording->events.count ? &recording->events.items[note->number] : NULL;
    if (psc_note_is(note, "values")) {
        recording->facts.values = note->number & PSC_ALL_VALUES;
        recording->has_asked_values = reader->awaits_end = true;
        return 0;
    }
    if (psc_note_is(note, "end"))
        reader->awaits_end = false;
    if (psc_note_is(note, "warning") && recording->warnings.count < MAX_WARNINGS)
        return psc_warn(&recording->warnings, "%s", note->text);
    if (psc_note_is(note, "remark") && recording->remarks.count < MAX_WARNINGS)
        return psc_recording_add_remark(recording, "%s", note->text);
    if (psc_note_is(note, "method"))
        return psc_recording_set_method(recording, note->text);
    if (psc_note_is(note, "version") && note->number > PSC_NOTES_VERSION)
        return psc_fail(ENOTSUP,
                        "%s is from a later perfscope: its notes have version %lu, and this one reads up to "
                        "%d; upgrade perfscope",
                        reader->name, note->number, PSC_NOTES_VERSION);
    if (psc_note_is(note, "architecture"))
        return psc_replace_string(&reader->architecture, note->text);
    if (psc_note_is(note, "cpu"))
        return psc_replace_string(&reader->cpu_id, note->text);
    if (psc_note_is(note, "pmu"))
        return add_pmu(reader, note->text, (uint32_t)note->number);
    if (psc_note_is(note, "event") && event)
        return psc_replace_string(&event->name, note->text);
    if (psc_note_is(note, "counts") && event)
        return psc_replace_string(&event->counter_name, note->text);
    return take_counter_note(recording, note);
}

static int take_attr(struct psc_reader *reader, struct psc_span body)
{
    const uint32_t stated =
        span_size(&body) >= PERF_ATTR_SIZE_VER0 ? load_u32(body.at + sizeof(uint32_t)) : 0;
    const uint8_t *attr = take_array(&body, stated ? stated : PERF_ATTR_SIZE_VER0, 1);
    return attr ? psc_reader_add_event(reader, (struct psc_span){attr, body.at, false}, body) : 0;
}

/* The first name that an event is given stands. */
static int name_event(psc_recording *recording, const struct psc_evsel *found, const char *name)
{
    if (!found || found->name || !*name)
        return 0;
    return psc_replace_string(&recording->events.items[found->index].name, name);
}

static int take_event_update(psc_recording *recording, struct psc_span body)
{
    if (take_u64(&body) != EVENT_UPDATE_NAME)
        return 0;
    const struct psc_evsel *event = psc_recording_find_event(recording, take_u64(&body));
    return name_event(recording, event, take_string(&body, span_size(&body)));
}

static int add_to_feature(psc_recording *recording, uint64_t feature, const uint8_t *bytes, size_t size)
{
    if (!psc_feature_is_kept(feature) || recording->features[feature].count + size > MAX_FEATURE_SIZE)
        return 0;
    psc_buffer_put(&recording->features[feature], bytes, size);
    return psc_buffer_status(&recording->features[feature]);
}

int psc_reader_take_description(struct psc_reader *reader, const struct psc_record *record)
{
    struct psc_span body = psc_record_body(record);
    struct psc_note note;
    if (psc_note_read(record, &note))
        return take_note(reader, &note);
    reader->has_counts |= record->type == RECORD_STAT_CONFIG;
    if (record->type == RECORD_ATTR)
        return take_attr(reader, body);
    if (record->type == RECORD_EVENT_UPDATE)
        return take_event_update(reader->recording, body);
    if (record->type == RECORD_BUILD_ID)
        return add_to_feature(reader->recording, FEATURE_BUILD_ID, record->bytes, record->size);
    if (record->type != RECORD_FEATURE)
        return 0;
    const uint64_t feature = take_u64(&body);
    return add_to_feature(reader->recording, feature, body.at, span_size(&body));
}

static const char *take_sized_string(struct psc_span *span)
{
    return take_string(span, take_u32(span));
}

static int read_event_names(psc_recording *recording)
{
    struct psc_span section = span_of(&recording->features[FEATURE_EVENTS]);
    const uint32_t count = take_u32(&section), attr_size = take_u32(&section);
    for (uint32_t i = 0; i < count && !section.is_overrun; i++) {
        take_array(&section, attr_size, 1);
        const uint32_t id_count = take_u32(&section);
        const char *name = take_sized_string(&section);
        const uint8_t *ids = take_array(&section, id_count, sizeof(uint64_t));
        const struct psc_evsel *event =
            ids && id_count ? psc_recording_find_event(recording, load_u64(ids)) : NULL;
        if (!event && i < recording->events.count)
            event = &recording->events.items[i];
        if (name_event(recording, event, name) < 0)
            return -ENOMEM;
    }
    psc_array_release(&recording->features[FEATURE_EVENTS]); /* a copy gets a new one */
    return 0;
}

static int read_pmus(struct psc_reader *reader)
{
    struct psc_span section = span_of(&reader->recording->features[FEATURE_PMUS]);
    const size_t noted = reader->pmus.count;
    for (uint32_t count = take_u32(&section); count > 0; count--) {
        const uint32_t type = take_u32(&section);
        const char *name = take_sized_string(&section);
        bool is_known = false;
        for (size_t i = 0; i < noted; i++)
            is_known |= reader->pmus.items[i].type == type;
        if (section.is_overrun)
            break;
        if (!is_known && add_pmu(reader, name, type) < 0)
            return -ENOMEM;
    }
    return 0;
}

static const char *feature_string(const psc_recording *recording, enum psc_feature feature,
                                  const char *otherwise)
{
    struct psc_span section = span_of(&recording->features[feature]);
    const char *string = take_sized_string(&section);
    return *string ? string : otherwise;
}

static int read_host(struct psc_reader *reader)
{
    psc_recording *recording = reader->recording;
    if (read_pmus(reader) < 0)
        return -ENOMEM;
    struct psc_span cpus = span_of(&recording->features[FEATURE_CPU_COUNT]);
    take_u32(&cpus); /* those that could be online */
    const uint32_t online = take_u32(&cpus);
    psc_host *host = psc_host_from_header(&(struct psc_host_header){
        .architecture = feature_string(recording, FEATURE_ARCHITECTURE, reader->architecture),
        .cpu_id = feature_string(recording, FEATURE_CPU_ID, reader->cpu_id),
        .cpu_name = feature_string(recording, FEATURE_CPU_NAME, NULL),
        .kernel = feature_string(recording, FEATURE_KERNEL, NULL),
        .cpu_count = online <= PSC_MAX_CPUS ? (int)online : 0,
        .pmus = reader->pmus.items,
        .pmu_count = reader->pmus.count,
    });
    return host ? psc_recording_set_host(recording, host) : psc_negative_errno();
}

/* In perf's files, each event that samples read is a counter under its own name. */
static int make_counters(psc_recording *recording)
{
    PSC_EACH (event, &recording->events) {
        const bool is_dummy =
            event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
        if (!(event->attr.sample_type & PERF_SAMPLE_READ) || is_dummy)
            continue;
        if (psc_event_prepare(recording, event) < 0 ||
            psc_replace_string(&event->counter_name, event->name) < 0)
            return -ENOMEM;
        if (psc_recording_find_counter(recording, event->name) == PSC_MAP_NONE &&
            !psc_recording_add_counter(recording, event->name))
            return psc_negative_errno();
    }
    return 0;
}

static int warn_of_other_contents(const struct psc_reader *reader)
{
    struct psc_warnings *warnings = &reader->recording->warnings;
    if (reader->recording->facts.samples)
        return 0;
    if (reader->has_counts)
        return psc_warn(
            warnings,
            "%s holds no samples, but the counts of `perf stat record`; `perf stat report` shows them",
            reader->name);
    if (reader->has_aux_trace)
        return psc_warn(warnings,
                        "%s holds no samples, but a hardware trace such as Intel PT or Arm SPE; `perf inject "
                        "--itrace` makes samples of it",
                        reader->name);
    return 0;
}

int psc_reader_finish_description(struct psc_reader *reader)
{
    psc_recording *recording = reader->recording;
    int error = read_event_names(recording);
    if (!error)
        error = read_host(reader);
    if (!error)
        error = warn_of_other_contents(reader);
    if (!error)
        error = psc_recording_index_build_ids(recording);
    return error || recording->has_asked_values ? error : make_counters(recording);
}

void psc_reader_release_description(struct psc_reader *reader)
{
    free(reader->architecture);
    free(reader->cpu_id);
    PSC_EACH (pmu, &reader->pmus)
        free(psc_unconst(pmu->name));
    psc_array_release(&reader->pmus);
}
