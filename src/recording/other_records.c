/* Decoding the records that are not samples. */
#include "recording/decode.h"

#include "recording/notes.h"

#include <sys/mman.h>

enum { MAX_BUILD_ID_SIZE = 20 };

static psc_record_kind kind_of(uint32_t type)
{
    static const psc_record_kind kinds[] = {
        [PERF_RECORD_MMAP] = PSC_RECORD_MAPPING,
        [PERF_RECORD_MMAP2] = PSC_RECORD_MAPPING,
        [PERF_RECORD_LOST] = PSC_RECORD_LOSS,
        [PERF_RECORD_LOST_SAMPLES] = PSC_RECORD_LOSS,
        [PERF_RECORD_COMM] = PSC_RECORD_TASK,
        [PERF_RECORD_EXIT] = PSC_RECORD_TASK,
        [PERF_RECORD_FORK] = PSC_RECORD_TASK,
        [PERF_RECORD_THROTTLE] = PSC_RECORD_THROTTLE,
        [PERF_RECORD_UNTHROTTLE] = PSC_RECORD_THROTTLE,
        [PERF_RECORD_SWITCH] = PSC_RECORD_CONTEXT_SWITCH,
        [PERF_RECORD_SWITCH_CPU_WIDE] = PSC_RECORD_CONTEXT_SWITCH,
        [PERF_RECORD_CGROUP] = PSC_RECORD_CGROUP,
    };
    return type < PSC_COUNT_OF(kinds) ? kinds[type] : 0;
}

static void decode_trailer(psc_sample *sample, const struct psc_record *record)
{
    const struct psc_evsel *event = record->event;
    struct psc_span trailer = {psc_record_body(record).end, record->bytes + record->size, false};
    const uint64_t type = event->trailer_size ? event->attr.sample_type : 0;
    sample->event_index = event->index;
    sample->event_name = event->name;
    if (type & PERF_SAMPLE_TID) {
        sample->process_id = (pid_t)take_u32(&trailer);
        sample->thread_id = (pid_t)take_u32(&trailer);
    }
    if (type & PERF_SAMPLE_TIME)
        psc_sample_set(sample, PSC_TIMESTAMP, &sample->timestamp, take_u64(&trailer));
    if (type & PERF_SAMPLE_ID)
        psc_sample_set(sample, PSC_SAMPLE_ID, &sample->sample_id, take_u64(&trailer));
    if (type & PERF_SAMPLE_STREAM_ID)
        psc_sample_set(sample, PSC_STREAM_ID, &sample->stream_id, take_u64(&trailer));
    if (type & PERF_SAMPLE_CPU)
        sample->cpu_id = (uint32_t)take_u64(&trailer);
    if (type & PERF_SAMPLE_IDENTIFIER)
        psc_sample_set(sample, PSC_SAMPLE_ID, &sample->sample_id, take_u64(&trailer));

    /* A record without a time was made up by its recorder, and its zeros are nobody's ids. */
    const bool is_made_up = type & PERF_SAMPLE_TIME && !sample->timestamp;
    if (type & PERF_SAMPLE_TID && (sample->thread_id || !is_made_up))
        sample->values |= PSC_THREAD_ID;
    if (type & PERF_SAMPLE_CPU && sample->cpu_id != UINT32_MAX && !is_made_up)
        sample->values |= PSC_CPU_ID;
}

static void decode_file_identity(psc_mapping *mapping, uint16_t misc, struct psc_span *body)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        const uint8_t size = (uint8_t)take_u32(body);
        const uint8_t *id = take_array(body, MAX_BUILD_ID_SIZE, 1);
        mapping->build_id_size = size <= MAX_BUILD_ID_SIZE ? size : 0;
        mapping->build_id = mapping->build_id_size ? id : NULL;
    } else {
        mapping->device_major = take_u32(body);
        mapping->device_minor = take_u32(body);
        mapping->inode = take_u64(body);
        mapping->inode_generation = take_u64(body);
    }
    mapping->protection = take_u32(body);
    mapping->flags = take_u32(body);
}

static void decode_mapping(struct psc_decoder *decoder, const struct psc_record *record,
                           struct psc_span *body)
{
    static const char kernel[] = "[kernel.kallsyms]"; /* its mapping adds the name of a symbol */
    psc_mapping *mapping = &decoder->mapping;
    const uint16_t misc = psc_record_misc(record);
    *mapping = (psc_mapping){.protection = misc & PERF_RECORD_MISC_MMAP_DATA ? 0 : PROT_EXEC};
    mapping->process_id = (pid_t)take_u32(body);
    mapping->thread_id = (pid_t)take_u32(body);
    mapping->address = take_u64(body);
    mapping->length = take_u64(body);
    mapping->file_offset = take_u64(body);
    if (record->type == PERF_RECORD_MMAP2)
        decode_file_identity(mapping, misc, body);

    /* The path ends at its NUL: some recorders write these records without the trailer. */
    body->end = record->bytes + record->size;
    mapping->path = take_string(body, span_size(body));
    if (!mapping->build_id) {
        const char *path = strncmp(mapping->path, kernel, strlen(kernel)) == 0 ? kernel : mapping->path;
        mapping->build_id = psc_recording_build_id(decoder->recording, path, &mapping->build_id_size);
    }
    decoder->sample.mapping = mapping;
}

static void decode_task(struct psc_decoder *decoder, const struct psc_record *record, struct psc_span *body)
{
    psc_task *task = &decoder->task;
    *task = (psc_task){.parent_process_id = PSC_UNKNOWN, .parent_thread_id = PSC_UNKNOWN};
    task->process_id = (pid_t)take_u32(body);
    if (record->type == PERF_RECORD_COMM) {
        task->change = psc_record_misc(record) & PERF_RECORD_MISC_COMM_EXEC ? PSC_TASK_EXEC : PSC_TASK_NAME;
        task->thread_id = (pid_t)take_u32(body);
        body->end = record->bytes + record->size;
        task->name = take_string(body, span_size(body));
    } else {
        task->change = record->type == PERF_RECORD_FORK ? PSC_TASK_FORK : PSC_TASK_EXIT;
        task->parent_process_id = (pid_t)take_u32(body);
        task->thread_id = (pid_t)take_u32(body);
        task->parent_thread_id = (pid_t)take_u32(body);
    }
    decoder->sample.task = task;
}

static void decode_switch(struct psc_decoder *decoder, const struct psc_record *record, struct psc_span *body)
{
    const uint16_t misc = psc_record_misc(record);
    psc_context_switch *change = &decoder->context_switch;
    *change = (psc_context_switch){
        .process_id = PSC_UNKNOWN,
        .thread_id = PSC_UNKNOWN,
        .is_out = (misc & PERF_RECORD_MISC_SWITCH_OUT) != 0,
        .is_in = !(misc & PERF_RECORD_MISC_SWITCH_OUT),
        .is_preempt = (misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0,
    };
    if (record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        change->process_id = (pid_t)take_u32(body);
        change->thread_id = (pid_t)take_u32(body);
    }
    decoder->sample.context_switch = change;
    decoder->sample.values |= PSC_CONTEXT_SWITCH;
}

static void decode_throttle(struct psc_decoder *decoder, const struct psc_record *record,
                            struct psc_span *body)
{
    psc_sample *sample = &decoder->sample;
    psc_sample_set(sample, PSC_TIMESTAMP, &sample->timestamp, sample->timestamp ? 0 : take_u64(body));
    decoder->throttle = (psc_throttle){.is_throttle = record->type == PERF_RECORD_THROTTLE,
                                       .is_unthrottle = record->type == PERF_RECORD_UNTHROTTLE};
    sample->throttle = &decoder->throttle;
    sample->values |= PSC_THROTTLE;
}

static void decode_cgroup(struct psc_decoder *decoder, struct psc_span *body)
{
    decoder->cgroup.id = take_u64(body);
    decoder->cgroup.path = take_string(body, span_size(body));
    decoder->sample.cgroup = &decoder->cgroup;
}

/* perf's closing count repeats what the rings have told. Only the rest is news. */
static uint64_t new_losses(struct psc_decoder *decoder, const struct psc_record *record)
{
    const uint64_t count = psc_record_lost(record);
    if (record->type == PERF_RECORD_LOST)
        decoder->losses_told += count;
    if (record->type == PERF_RECORD_LOST || record->time != PSC_END_OF_TIME)
        return count;
    const uint64_t repeated = count < decoder->losses_told ? count : decoder->losses_told;
    decoder->losses_told -= repeated;
    return count - repeated;
}

/* A new thread does not have the label of an old one whose id it got. */
static int track_labels(struct psc_decoder *decoder, const struct psc_record *record)
{
    struct psc_label_change change;
    if (psc_note_read_label(record, &change))
        return psc_labels_set(&decoder->labels, change.thread_id, change.label);
    if (record->type != PERF_RECORD_FORK || !record->time)
        return 0;
    struct psc_span body = psc_record_body(record);
    take_u64(&body); /* the processes */
    return psc_labels_set(&decoder->labels, (pid_t)take_u32(&body), "");
}

int psc_decode_other(struct psc_decoder *decoder, const struct psc_record *record)
{
    if (track_labels(decoder, record) < 0)
        return -ENOMEM;
    const psc_record_kind kind = kind_of(record->type);
    const uint64_t lost = kind == PSC_RECORD_LOSS ? new_losses(decoder, record) : 0;
    if (!(kind & decoder->kinds) || (kind == PSC_RECORD_LOSS && !lost))
        return DECODE_SKIPPED;

    decoder->event = decoder->chain_event = NULL;
    decoder->sample = (psc_sample){.kind = kind, .mode = psc_mode_of(psc_record_misc(record))};
    if (record->event)
        decode_trailer(&decoder->sample, record);

    struct psc_span body = psc_record_body(record);
    if (kind == PSC_RECORD_MAPPING) {
        decode_mapping(decoder, record, &body);
    } else if (kind == PSC_RECORD_TASK) {
        decode_task(decoder, record, &body);
    } else if (kind == PSC_RECORD_CONTEXT_SWITCH) {
        decode_switch(decoder, record, &body);
    } else if (kind == PSC_RECORD_THROTTLE) {
        decode_throttle(decoder, record, &body);
    } else if (kind == PSC_RECORD_CGROUP) {
        decode_cgroup(decoder, &body);
    } else {
        decoder->loss.count = lost;
        decoder->sample.loss = &decoder->loss;
    }
    return body.is_overrun ? DECODE_DAMAGED : DECODE_DONE;
}
