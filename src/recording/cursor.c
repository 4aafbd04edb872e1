/* The path that every sample takes. It is one file so that the compiler sees it whole. */
#include "recording/cursor.h"

#include "recording/fields.h"

int psc_decoder_init(struct psc_decoder *decoder, const psc_recording *recording)
{
    *decoder =
        (struct psc_decoder){.recording = recording, .kinds = PSC_RECORD_SAMPLE, .wanted = PSC_ALL_VALUES};
    return psc_readings_init(&decoder->readings, recording);
}

void psc_decoder_release(struct psc_decoder *decoder)
{
    psc_labels_release(&decoder->labels);
    psc_readings_release(&decoder->readings);
    psc_array_release(&decoder->addresses);
    psc_array_release(&decoder->branches);
    psc_array_release(&decoder->branch_pointers);
}

/* The next field of the head, whose length has been checked. */
static inline uint64_t next_field(const uint8_t **at)
{
    *at += sizeof(uint64_t);
    return load_u64(*at - sizeof(uint64_t));
}

static inline void decode_basics(psc_sample *sample, uint64_t type, const uint8_t **at)
{
    if (type & PERF_SAMPLE_IP)
        sample->logical_instruction_pointer = next_field(at);
    if (type & PERF_SAMPLE_TID) {
        const uint64_t both = next_field(at);
        sample->process_id = (pid_t)both;
        sample->thread_id = (pid_t)(both >> 32);
    }
    if (type & PERF_SAMPLE_TIME)
        sample->timestamp = next_field(at);
}

static inline void decode_head(psc_sample *sample, const struct psc_evsel *event, const uint8_t *bytes)
{
    enum { BASICS = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME };
    const uint64_t type = event->attr.sample_type;
    const uint8_t *at = bytes + RECORD_HEADER_SIZE;
    uint64_t values = event->head_values;

    if (type & PERF_SAMPLE_IDENTIFIER)
        sample->sample_id = next_field(&at);
    if (__builtin_expect((type & BASICS) == BASICS, true))
        decode_basics(sample, BASICS, &at); /* with a constant, the tests vanish */
    else
        decode_basics(sample, type, &at);
    if (type & PERF_SAMPLE_ADDR) {
        sample->logical_memory_address = next_field(&at);
        values &= sample->logical_memory_address ? PSC_ALL_VALUES : ~PSC_LOGICAL_MEMORY_ADDRESS;
    }
    if (__builtin_expect(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID), 0)) {
        if (type & PERF_SAMPLE_ID)
            sample->sample_id = next_field(&at);
        if (type & PERF_SAMPLE_STREAM_ID)
            sample->stream_id = next_field(&at);
    }
    if (type & PERF_SAMPLE_CPU)
        sample->cpu_id = (uint32_t)next_field(&at);
    if (type & PERF_SAMPLE_PERIOD)
        sample->period = next_field(&at);
    sample->values = values;
}

static void begin_event(struct psc_decoder *decoder, const struct psc_evsel *event)
{
    static const psc_sample blank = {.kind = PSC_RECORD_SAMPLE};
    decoder->sample = blank;
    decoder->sample.period = event->facts.period;
    decoder->sample.event_index = event->index;
    decoder->sample.event_name = event->name;
    decoder->event = event->tail_values & decoder->wanted ? NULL : event;
    decoder->chain_event = !decoder->event && event->is_tail_a_callchain ? event : NULL;
}

static void look_up_label(struct psc_decoder *decoder)
{
    psc_sample *sample = &decoder->sample;
    const bool has_thread = psc_sample_has(sample, PSC_THREAD_ID);
    sample->label = has_thread ? psc_labels_get(&decoder->labels, sample->thread_id) : NULL;
    sample->values |= sample->label ? PSC_LABEL : 0;
}

static inline int decode(struct psc_decoder *decoder, const struct psc_record *record)
{
    if (record->type != PERF_RECORD_SAMPLE)
        return psc_decode_other(decoder, record);
    if (!record->event || !(decoder->kinds & PSC_RECORD_SAMPLE))
        return DECODE_SKIPPED;
    if (record->event != decoder->event && record->event != decoder->chain_event)
        begin_event(decoder, record->event);
    decode_head(&decoder->sample, record->event, record->bytes);
    decoder->sample.mode = psc_mode_of(psc_record_misc(record));
    decoder->sample.is_instruction_pointer_exact = psc_record_misc(record) & PERF_RECORD_MISC_EXACT_IP;
    if (decoder->labels.threads.count)
        look_up_label(decoder);
    if (decoder->event)
        return DECODE_DONE;
    if (!decoder->chain_event)
        return psc_decode_tail(decoder, record);

    struct psc_span tail = {record->bytes + record->event->head_size, record->bytes + record->size, false};
    const int error = psc_decode_callchain(decoder, &tail);
    return error ? error : tail.is_overrun ? DECODE_DAMAGED : DECODE_DONE;
}

static inline psc_sample *decode_merged(struct psc_decoder *decoder, struct psc_merge *merge)
{
    const int outcome = decode(decoder, &merge->current.record);
    if (outcome == DECODE_DONE)
        return &decoder->sample;
    if (outcome == DECODE_DAMAGED)
        psc_merge_reject(merge);
    else if (outcome < 0)
        psc_merge_fail(merge, outcome);
    return NULL;
}

psc_sample *psc_decode_merged(struct psc_decoder *decoder, struct psc_merge *merge)
{
    return decode_merged(decoder, merge);
}

static void remember_header(psc_cursor *cursor)
{
    const struct psc_record *record = &cursor->merge.current.record;
    const struct psc_evsel *event = cursor->decoder.event;
    if (event && event->time_offset && !cursor->decoder.labels.threads.count)
        cursor->last_header = psc_sample_header_of(cursor->recording, record);
}

__attribute__((noinline, flatten)) static const psc_sample *next_of_any_kind(psc_cursor *cursor)
{
    cursor->last_header.size = SIZE_MAX;
    for (const struct psc_record *record; (record = psc_merge_next(&cursor->merge));) {
        if (record->time < cursor->merge.from_time && !psc_is_sideband(record->type))
            continue;
        const psc_sample *sample = decode_merged(&cursor->decoder, &cursor->merge);
        if (sample) {
            remember_header(cursor);
            return sample;
        }
    }
    return NULL;
}

/* A sample that is like the last, next to it and not overtaken needs only its head decoded. */
__attribute__((flatten)) const psc_sample *psc_cursor_next(psc_cursor *cursor)
{
    if (__builtin_expect(!cursor, false))
        return NULL;
    const struct psc_sample_header *last = &cursor->last_header;
    struct psc_merge_input *input = &cursor->merge.current;
    const uint8_t *bytes = input->window.at;
    if (!psc_has_same_header(last, bytes, psc_window_size(&input->window)))
        return next_of_any_kind(cursor);
    const uint64_t time = load_u64(bytes + last->time_offset);
    if (time >= cursor->merge.rival_time)
        return next_of_any_kind(cursor);
    input->window.at += last->size;
    input->record.time = time;
    cursor->merge.bytes_done += last->size;
    decode_head(&cursor->decoder.sample, cursor->decoder.event, bytes);
    return &cursor->decoder.sample;
}

psc_cursor *psc_cursor_new(const psc_recording *recording)
{
    if (!recording)
        return psc_fail_null(EINVAL, "cannot make a cursor: the recording is NULL");
    psc_cursor *cursor = psc_calloc(1, sizeof *cursor);
    if (!cursor)
        return NULL;
    cursor->recording = psc_recording_retain(recording);
    cursor->last_header.size = SIZE_MAX;
    psc_merge_open(&cursor->merge, recording, &recording->store, &recording->extents);
    if (psc_decoder_init(&cursor->decoder, recording) == 0)
        return cursor;
    psc_cursor_free(cursor);
    return NULL;
}

void psc_cursor_free(psc_cursor *cursor)
{
    if (!cursor)
        return;
    psc_merge_release(&cursor->merge);
    psc_decoder_release(&cursor->decoder);
    psc_recording_free(cursor->recording);
    free(cursor);
}

void psc_cursor_select(psc_cursor *cursor, unsigned kinds)
{
    if (!cursor)
        return;
    cursor->decoder.kinds = kinds;
    cursor->last_header.size = SIZE_MAX;
}

void psc_cursor_limit(psc_cursor *cursor, uint64_t values)
{
    cursor->decoder.wanted = values;
    cursor->decoder.event = cursor->decoder.chain_event = NULL;
    cursor->last_header.size = SIZE_MAX;
}

void psc_cursor_skip_to(psc_cursor *cursor, uint64_t time)
{
    cursor->merge.from_time = time;
    cursor->last_header.size = SIZE_MAX;
}

void psc_cursor_report_progress(psc_cursor *cursor, psc_progress_fn *progress, void *context)
{
    cursor->merge.progress = progress;
    cursor->merge.progress_context = context;
}

int psc_cursor_error(const psc_cursor *cursor)
{
    return cursor ? cursor->merge.error : psc_fail(EINVAL, "cannot read a recording: the cursor is NULL");
}
