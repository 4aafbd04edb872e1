/*
 * The counters and metrics that are read with each sample.
 *
 * Counts are never scaled. A group runs only while its trigger does, so the difference between two
 * samples is exactly what happened between them, and scaling would spoil that.
 */
#include "recording/decode.h"

#include "metric/saved.h"

#include <math.h>

struct psc_recorded_counter *psc_recording_add_counter(psc_recording *recording, const char *name)
{
    if (recording->counters.count == PSC_MAX_COUNTERS)
        return psc_fail_null(E2BIG, "the recording has more than %d counters, which is the limit",
                             PSC_MAX_COUNTERS);
    if (psc_array_push(&recording->counters, (struct psc_recorded_counter){.scale = 1}) < 0)
        return NULL;
    struct psc_recorded_counter *counter = &recording->counters.items[recording->counters.count - 1];
    if (psc_replace_string(&counter->name, name) == 0)
        return counter;
    recording->counters.count--;
    return NULL;
}

void psc_counter_release(struct psc_recorded_counter *counter)
{
    free(counter->name);
    free(counter->unit);
    free(counter->formula);
    if (counter->shared && atomic_fetch_sub(&counter->shared->references, 1) == 1) {
        psc_metric_free(counter->shared->metric);
        free(counter->shared);
    }
}

int psc_recording_copy_counter(psc_recording *copy, const struct psc_recorded_counter *counter)
{
    struct psc_recorded_counter *added = psc_recording_add_counter(copy, counter->name);
    if (!added || psc_replace_string(&added->unit, counter->unit) < 0)
        return -ENOMEM;
    added->scale = counter->scale;
    added->kind = counter->kind;
    added->is_hidden = counter->is_hidden;
    if ((added->shared = counter->shared))
        atomic_fetch_add(&added->shared->references, 1);
    return psc_replace_string(&added->formula, counter->formula);
}

uint32_t psc_recording_find_counter(const psc_recording *recording, const char *name)
{
    PSC_EACH (counter, &recording->counters) {
        if (counter->kind != PSC_KIND_METRIC && strcmp(counter->name, name) == 0)
            return (uint32_t)(counter - recording->counters.items);
    }
    return PSC_MAP_NONE;
}

static size_t input_count(const struct psc_recorded_counter *counter)
{
    return counter->shared ? psc_metric_input_count(counter->shared->metric) : 0;
}

/* Takes `metric`, even on a failure. */
static int adopt_metric(struct psc_recorded_counter *counter, struct psc_metric *metric)
{
    counter->shared =
        psc_calloc(1, sizeof *counter->shared + psc_metric_input_count(metric) * sizeof(uint32_t));
    if (!counter->shared) {
        psc_metric_free(metric);
        return -ENOMEM;
    }
    atomic_init(&counter->shared->references, 1);
    counter->shared->metric = metric;
    return 0;
}

int psc_counter_use_catalog(struct psc_recorded_counter *counter, const psc_catalog *catalog)
{
    struct psc_metric *metric = psc_metric_new(catalog, counter->name);
    if (!metric || adopt_metric(counter, metric) < 0)
        return psc_negative_errno();
    return psc_metric_save(metric, &counter->formula);
}

static int restore_metric(psc_recording *recording, struct psc_recorded_counter *counter)
{
    struct psc_metric *metric = counter->formula ? psc_metric_restore(counter->name, counter->formula) : NULL;
    if (metric)
        return adopt_metric(counter, metric);
    if (counter->formula && errno == ENOMEM)
        return -ENOMEM;
    return psc_warn(&recording->warnings,
                    "the metric '%.200s' has no values: a callback computed it, or the machine that recorded "
                    "lacked its events",
                    counter->name);
}

static int prepare_metric(psc_recording *recording, struct psc_recorded_counter *counter)
{
    if (!counter->shared && restore_metric(recording, counter) < 0)
        return -ENOMEM;
    struct psc_shared_metric *shared = counter->shared;
    if (!shared || shared->is_bound)
        return 0;
    for (size_t i = 0; i < input_count(counter); i++)
        shared->inputs[i] = psc_recording_find_counter(recording, psc_metric_input(shared->metric, i));
    shared->is_bound = true;
    return 0;
}

int psc_counters_prepare(psc_recording *recording)
{
    PSC_EACH (event, &recording->events) {
        if (event->counter_name)
            event->counter = psc_recording_find_counter(recording, event->counter_name);
    }
    PSC_EACH (counter, &recording->counters) {
        if (counter->kind == PSC_KIND_METRIC && prepare_metric(recording, counter) < 0)
            return -ENOMEM;
    }
    return 0;
}

int psc_readings_init(struct psc_readings *readings, const psc_recording *recording)
{
    const size_t count = recording->counters.count;
    if (!count)
        return 0;
    size_t most_inputs = 0;
    PSC_EACH (counter, &recording->counters)
        most_inputs = input_count(counter) > most_inputs ? input_count(counter) : most_inputs;
    if (!(readings->values = psc_calloc(count, sizeof *readings->values)) ||
        !(readings->inputs = psc_calloc(most_inputs, sizeof *readings->inputs)) ||
        !(readings->shown = psc_calloc(count, sizeof *readings->shown)))
        return -ENOMEM;

    readings->counters.values = readings->shown;
    for (size_t i = 0; i < count; i++) {
        if (!recording->counters.items[i].is_hidden)
            readings->shown[readings->counters.count++] = &readings->values[i];
    }
    return 0;
}

void psc_readings_release(struct psc_readings *readings)
{
    free(readings->values);
    free(readings->inputs);
    free(readings->shown);
}

/* One read_format block. */
struct reading {
    const uint8_t *members;
    uint64_t member_count;
    size_t member_size, id_offset; /* the offset is 0 for none */
    uint64_t enabled, running;
};

static struct reading take_reading(uint64_t format, struct psc_span *tail)
{
    const bool is_group = format & PERF_FORMAT_GROUP;
    const uint8_t *start = tail->at;
    const uint64_t first = take_u64(tail);
    struct reading reading = {.members = start, .member_count = is_group ? first : 1};
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        reading.enabled = reading.running = take_u64(tail);
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        reading.running = take_u64(tail);

    const size_t extras = (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | PSC_PERF_FORMAT_LOST));
    if (format & PERF_FORMAT_ID)
        reading.id_offset = is_group ? sizeof(uint64_t) : (size_t)(tail->at - start);
    if (is_group) {
        reading.member_size = (1 + extras) * sizeof(uint64_t);
        reading.members = take_array(tail, first, reading.member_size);
    } else {
        take_array(tail, extras, sizeof(uint64_t));
    }
    return reading;
}

bool psc_record_member_count(const psc_recording *recording, const struct psc_record *sample, size_t index,
                             struct psc_member_count *member)
{
    struct psc_span tail = {sample->bytes + sample->event->head_size, sample->bytes + sample->size, false};
    const struct reading reading = take_reading(sample->event->attr.read_format, &tail);
    if (tail.is_overrun || index >= reading.member_count)
        return false;
    const uint8_t *at = reading.members + index * reading.member_size;
    const uint64_t id = load_u64(at + reading.id_offset);
    *member = (struct psc_member_count){psc_recording_find_event(recording, id), id, load_u64(at)};
    return true;
}

static void set_count(psc_value *value, const struct psc_recorded_counter *counter, uint64_t count,
                      const struct reading *reading)
{
    const bool is_partial = reading->running < reading->enabled;
    value->raw = count;
    value->value = (double)count * counter->scale;
    value->status = PSC_VALUE_EXACT;
    value->coverage = is_partial ? (double)reading->running / (double)reading->enabled : 1;
    value->note = is_partial ? "counted only while its trigger ran, and not scaled" : "";
}

static void reset_values(struct psc_decoder *decoder, const struct reading *reading)
{
    psc_value *value = decoder->readings.values;
    PSC_EACH (counter, &decoder->recording->counters) {
        *value = (psc_value){.name = counter->name,
                             .unit = counter->unit ? counter->unit : "",
                             .note = "not read with this sample's trigger",
                             .value = NAN,
                             .spread = NAN,
                             .status = PSC_VALUE_NOT_COUNTED,
                             .kind = counter->kind};
        if (counter->kind == PSC_KIND_TIME && reading->running)
            set_count(value, counter, reading->running, reading);
        value++;
    }
}

static void evaluate_metric(struct psc_readings *readings, const struct psc_recorded_counter *counter,
                            psc_value *value)
{
    static const psc_value absent = {
        .note = "the recording lacks what it needs", .value = NAN, .status = PSC_VALUE_UNAVAILABLE};
    const struct psc_shared_metric *shared = counter->shared;
    if (!shared) {
        value->status = absent.status;
        value->note = absent.note;
        return;
    }
    for (size_t i = 0; i < input_count(counter); i++)
        readings->inputs[i] =
            shared->inputs[i] == PSC_MAP_NONE ? absent : readings->values[shared->inputs[i]];
    psc_metric_evaluate(shared->metric, readings->inputs, value);
    if (counter->unit)
        value->unit = counter->unit;
}

void psc_decode_counters(struct psc_decoder *decoder, const struct psc_evsel *event, struct psc_span *tail)
{
    const psc_recording *recording = decoder->recording;
    const struct reading reading = take_reading(event->attr.read_format, tail);
    if (tail->is_overrun || !reading.members || !(decoder->wanted & PSC_COUNTER) ||
        !recording->counters.count)
        return;

    reset_values(decoder, &reading);
    for (size_t i = 0; i < reading.member_count; i++) {
        const uint8_t *at = reading.members + i * reading.member_size;
        const struct psc_evsel *member = event->index + i < recording->events.count ? event + i : NULL;
        if (reading.id_offset && recording->ids.count)
            member = psc_recording_find_event(recording, load_u64(at + reading.id_offset));
        if (!member || member->counter == PSC_MAP_NONE)
            continue;
        psc_value *value = &decoder->readings.values[member->counter];
        set_count(value, &recording->counters.items[member->counter], load_u64(at), &reading);
        value->user_only = member->facts.user_only;
    }
    for (size_t i = 0; i < recording->counters.count; i++) {
        if (recording->counters.items[i].kind == PSC_KIND_METRIC)
            evaluate_metric(&decoder->readings, &recording->counters.items[i], &decoder->readings.values[i]);
    }
    decoder->sample.counters = &decoder->readings.counters;
    decoder->sample.values |= PSC_COUNTER;
}
