/* One record, opened just far enough to know whose it is and where it belongs in time. */
#ifndef PSC_RECORDING_RECORD_H
#define PSC_RECORDING_RECORD_H

#include "recording/recording.h"

enum { RECORD_CALLCHAIN_DEFERRED = 22 }; /* since Linux 6.19 */

/* The kinds that perf adds to the kernel's. */
enum {
    RECORD_FIRST_OF_PERF = 64,
    RECORD_ATTR = 64,
    RECORD_NOTE = 65, /* perf's obsolete HEADER_EVENT_TYPE: see notes.h */
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_STAT_CONFIG = 75,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
};

enum { RECORD_HEADER_SIZE = sizeof(struct perf_event_header), EXTENT_BLOCK_SIZE = 128 << 10 };

/* The time of perf's closing count of losses, which has none of its own. */
#define PSC_END_OF_TIME UINT64_MAX

struct psc_record {
    const uint8_t *bytes;
    const struct psc_evsel *event; /* NULL for perf's own kinds and for a sample of no known event */
    uint64_t time;                 /* without one of its own, that of the record before */
    uint32_t type;
    uint16_t size;
};

static inline uint16_t psc_record_size(const uint8_t *bytes)
{
    return load_u16(bytes + offsetof(struct perf_event_header, size));
}

static inline uint16_t psc_record_misc(const struct psc_record *record)
{
    return load_u16(record->bytes + offsetof(struct perf_event_header, misc));
}

/* What lies between the header and any trailer. */
static inline struct psc_span psc_record_body(const struct psc_record *record)
{
    const bool has_trailer = record->event && record->type != PERF_RECORD_SAMPLE;
    return (struct psc_span){record->bytes + RECORD_HEADER_SIZE,
                             record->bytes + record->size - (has_trailer ? record->event->trailer_size : 0),
                             false};
}

static inline bool psc_window_has_record(const struct psc_window *window)
{
    const size_t size = psc_window_size(window);
    return size >= RECORD_HEADER_SIZE && psc_record_size(window->at) <= size;
}

/* Afterwards the window has its next record, unless the range ends before that does. */
int psc_window_fetch_record(struct psc_window *window);

bool psc_record_open_other(const psc_recording *recording, struct psc_record *record);

/*
 * `bytes` holds as many as its header says, and `record` the record before. False if it is too
 * short for its kind.
 */
static inline bool psc_record_open(const psc_recording *recording, const uint8_t *bytes,
                                   struct psc_record *record)
{
    record->bytes = bytes;
    record->type = load_u32(bytes);
    record->size = psc_record_size(bytes);
    if (record->type != PERF_RECORD_SAMPLE)
        return psc_record_open_other(recording, record);

    const struct psc_evsel *event = recording->events.items;
    if (recording->id_offset) {
        if (record->size < recording->id_offset + sizeof(uint64_t))
            return false;
        const uint64_t id = load_u64(bytes + recording->id_offset);
        event = id ? psc_recording_find_event(recording, id) : event;
    }
    record->event = event;
    if (!event)
        return record->size >= RECORD_HEADER_SIZE;
    if (record->size < event->head_size)
        return false;
    if (event->time_offset)
        record->time = load_u64(bytes + event->time_offset);
    return true;
}

/* Most samples are just like the one before: of its event, mode and size. They need no second check. */
struct psc_sample_header {
    size_t size; /* SIZE_MAX matches nothing */
    uint64_t header, id;
    size_t id_offset, time_offset;
};

/* Of a sample that has an event and a time. */
static inline struct psc_sample_header psc_sample_header_of(const psc_recording *recording,
                                                            const struct psc_record *sample)
{
    return (struct psc_sample_header){sample->size, load_u64(sample->bytes),
                                      load_u64(sample->bytes + recording->id_offset), recording->id_offset,
                                      sample->event->time_offset};
}

static inline bool psc_has_same_header(const struct psc_sample_header *header, const uint8_t *bytes,
                                       size_t available)
{
    return available >= header->size && __builtin_expect(load_u64(bytes) == header->header, true) &&
           __builtin_expect(load_u64(bytes + header->id_offset) == header->id, true);
}

/* How many records a LOST or LOST_SAMPLES record stands for; 0 for any other. */
uint64_t psc_record_lost(const struct psc_record *record);

void psc_recording_count_other(psc_recording *recording, const struct psc_record *record);

/* Adds to `recording` what has been counted and indexed in `part`, which has the same events. */
int psc_recording_absorb(psc_recording *recording, const psc_recording *part);

/* Adds a record to the recording's totals. */
static inline void psc_recording_count(psc_recording *recording, const struct psc_record *record)
{
    psc_recording_facts *facts = &recording->facts;
    facts->bytes += record->size;
    if (record->type != PERF_RECORD_SAMPLE) {
        psc_recording_count_other(recording, record);
    } else if (!record->event) {
        recording->totals.strays++;
    } else {
        recording->events.items[record->event->index].facts.samples++;
        facts->samples++;
        if (record->event->time_offset && (record->time < facts->first_time || !facts->first_time))
            facts->first_time = record->time;
        if (record->event->time_offset && record->time > facts->last_time)
            facts->last_time = record->time;
    }
}

/* Whether a reader that begins later in the recording must still see such a record. */
static inline bool psc_is_sideband(uint32_t type)
{
    return type != PERF_RECORD_SAMPLE && type != RECORD_FINISHED_ROUND && type != PERF_RECORD_SWITCH &&
           type != PERF_RECORD_SWITCH_CPU_WIDE && type != RECORD_CALLCHAIN_DEFERRED;
}

/* Notes that `record` lies at `offset` of a store. */
static inline int psc_extents_add(struct psc_extents *extents, const struct psc_record *record,
                                  uint64_t offset)
{
    struct psc_extent *last = extents->count ? &extents->items[extents->count - 1] : NULL;
    const uint64_t end = offset + record->size, time = record->time;
    const bool has_fallen = time < extents->last_time, is_sideband = psc_is_sideband(record->type);
    extents->last_time = time;
    if (!last || last->end != offset || offset / EXTENT_BLOCK_SIZE != last->begin / EXTENT_BLOCK_SIZE)
        return psc_array_push(extents,
                              (struct psc_extent){offset, end, time, time, time, false, is_sideband});
    last->end = end;
    last->is_mixed |= has_fallen;
    last->has_sideband |= is_sideband;
    last->earliest_time = time < last->earliest_time ? time : last->earliest_time;
    last->latest_time = time > last->latest_time ? time : last->latest_time;
    return 0;
}

/* Counts, indexes and passes the samples in `window` that follow the last one in time and are like it. */
void psc_recording_take_repeats(psc_recording *recording, struct psc_record *last, struct psc_window *window);

/* By their earliest times, as a merge needs them. */
void psc_extents_sort(struct psc_extents *extents);

/* Copies a record to the end of a store. */
int psc_record_keep(const struct psc_record *record, struct psc_store *store, struct psc_extents *extents);

#endif
