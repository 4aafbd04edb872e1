#include "recording/record.h"

#include "recording/notes.h"

enum { MISC_FILTERED = 1 << 15 }; /* the samples that `perf record --filter` dropped on purpose */

int psc_window_fetch_record(struct psc_window *window)
{
    const int error = psc_window_fill(window, RECORD_HEADER_SIZE);
    if (error || psc_window_size(window) < RECORD_HEADER_SIZE)
        return error;
    return psc_window_fill(window, psc_record_size(window->at));
}

/* Records that perf makes up carry the id 0, and the first event's trailer. */
static const struct psc_evsel *owner_of(const psc_recording *recording, const struct psc_record *record)
{
    const struct psc_evsel *event = NULL;
    if (recording->id_from_end && record->size >= RECORD_HEADER_SIZE + recording->id_from_end)
        event = psc_recording_find_event(recording,
                                         load_u64(record->bytes + record->size - recording->id_from_end));
    return event ? event : recording->events.items;
}

bool psc_record_open_other(const psc_recording *recording, struct psc_record *record)
{
    record->event = NULL;
    if (record->size < RECORD_HEADER_SIZE)
        return false;
    if (record->type >= RECORD_FIRST_OF_PERF) {
        struct psc_label_change change;
        if (psc_note_read_label(record, &change))
            record->time = change.time;
        return true;
    }

    const struct psc_evsel *event = owner_of(recording, record);
    if (!event || record->size < RECORD_HEADER_SIZE + event->trailer_size)
        return true; /* perhaps of a kind that has no trailer; those that we decode check their length */
    record->event = event;
    if (event->time_from_end)
        record->time = load_u64(record->bytes + record->size - event->time_from_end);
    if (record->type == PERF_RECORD_LOST_SAMPLES && record->time == 0)
        record->time = PSC_END_OF_TIME;
    return true;
}

uint64_t psc_record_lost(const struct psc_record *record)
{
    if (record->type != PERF_RECORD_LOST && record->type != PERF_RECORD_LOST_SAMPLES)
        return 0;
    if (record->type == PERF_RECORD_LOST_SAMPLES && psc_record_misc(record) & MISC_FILTERED)
        return 0;
    struct psc_span body = psc_record_body(record);
    if (record->type == PERF_RECORD_LOST)
        take_u64(&body); /* the event's id */
    return take_u64(&body);
}

static void update_lost(psc_recording *recording)
{
    const struct psc_record_totals *totals = &recording->totals;
    recording->facts.lost =
        totals->hardware_lost +
        (totals->ring_lost > totals->summary_lost ? totals->ring_lost : totals->summary_lost);
}

static void count_loss(psc_recording *recording, const struct psc_record *record)
{
    struct psc_record_totals *totals = &recording->totals;
    if (record->type == PERF_RECORD_LOST)
        totals->ring_lost += psc_record_lost(record);
    else if (record->time == PSC_END_OF_TIME)
        totals->summary_lost += psc_record_lost(record);
    else
        totals->hardware_lost += psc_record_lost(record);
    update_lost(recording);
}

static void count_task(struct psc_record_totals *totals, uint64_t time)
{
    if (time && (!totals->first_time || time < totals->first_time))
        totals->first_time = time;
    if (time > totals->last_time)
        totals->last_time = time;
}

void psc_recording_count_other(psc_recording *recording, const struct psc_record *record)
{
    struct psc_label_change change;
    if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT ||
        (record->type == PERF_RECORD_COMM && psc_record_misc(record) & PERF_RECORD_MISC_COMM_EXEC)) {
        count_task(&recording->totals, record->time);
    } else if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES) {
        count_loss(recording, record);
    } else if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE) {
        recording->facts.throttled += record->type == PERF_RECORD_THROTTLE;
        recording->totals.values |= PSC_THROTTLE;
    } else if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        recording->totals.values |= PSC_CONTEXT_SWITCH;
    } else if (record->type == PERF_RECORD_CGROUP) {
        recording->totals.values |= PSC_CGROUP;
    } else if (record->type == RECORD_CALLCHAIN_DEFERRED) {
        recording->totals.deferred++;
    } else if (psc_note_read_label(record, &change)) {
        recording->totals.values |= PSC_LABEL;
    }
}

static void add_totals(struct psc_record_totals *totals, const struct psc_record_totals *more)
{
    totals->values |= more->values;
    totals->ring_lost += more->ring_lost;
    totals->summary_lost += more->summary_lost;
    totals->hardware_lost += more->hardware_lost;
    totals->strays += more->strays;
    totals->deferred += more->deferred;
    count_task(totals, more->first_time);
    count_task(totals, more->last_time);
}

int psc_recording_absorb(psc_recording *recording, const psc_recording *part)
{
    psc_recording_facts *facts = &recording->facts;
    facts->samples += part->facts.samples;
    facts->bytes += part->facts.bytes;
    facts->throttled += part->facts.throttled;
    if (part->facts.first_time && (!facts->first_time || part->facts.first_time < facts->first_time))
        facts->first_time = part->facts.first_time;
    if (part->facts.last_time > facts->last_time)
        facts->last_time = part->facts.last_time;
    add_totals(&recording->totals, &part->totals);
    update_lost(recording);
    PSC_EACH (event, &part->events)
        recording->events.items[event->index].facts.samples += event->facts.samples;
    PSC_EACH (extent, &part->extents) {
        if (psc_array_push(&recording->extents, *extent) < 0)
            return -ENOMEM;
    }
    recording->extents.last_time = part->extents.last_time;
    return 0;
}

void psc_recording_take_repeats(psc_recording *recording, struct psc_record *last, struct psc_window *window)
{
    if (last->type != PERF_RECORD_SAMPLE || !last->event || !last->event->time_offset || !last->time)
        return;
    struct psc_extent *extent = &recording->extents.items[recording->extents.count - 1];
    const uint64_t block_end = (extent->begin / EXTENT_BLOCK_SIZE + 1) * EXTENT_BLOCK_SIZE;
    const size_t room = block_end > extent->end ? block_end - extent->end : 0;
    const size_t available = psc_window_size(window) < room ? psc_window_size(window) : room;
    const struct psc_sample_header header = psc_sample_header_of(recording, last);

    const uint64_t type_and_misc = (UINT64_C(1) << 48) - 1;
    size_t size = 0, count = 0;
    uint64_t time = last->time;
    for (; available - size >= last->event->head_size; count++) {
        const uint8_t *at = window->at + size;
        const uint16_t own_size = psc_record_size(at);
        const uint64_t next = load_u64(at + header.time_offset);
        if ((load_u64(at) ^ header.header) & type_and_misc || own_size < last->event->head_size ||
            own_size > available - size ||
            (header.id_offset && load_u64(at + header.id_offset) != header.id) || next < time)
            break;
        time = next;
        size += own_size;
    }
    window->at += size;
    extent->end += size;
    if (time > extent->latest_time)
        extent->latest_time = time;
    last->time = recording->extents.last_time = time;
    recording->events.items[last->event->index].facts.samples += count;
    recording->facts.samples += count;
    recording->facts.bytes += size;
    if (time > recording->facts.last_time)
        recording->facts.last_time = time;
}

static int compare_extents(const void *left, const void *right)
{
    const struct psc_extent *a = left, *b = right;
    if (a->earliest_time != b->earliest_time)
        return a->earliest_time < b->earliest_time ? -1 : 1;
    return (a->begin > b->begin) - (a->begin < b->begin);
}

void psc_extents_sort(struct psc_extents *extents)
{
    if (extents->count)
        qsort(extents->items, extents->count, sizeof *extents->items, compare_extents);
}

int psc_record_keep(const struct psc_record *record, struct psc_store *store, struct psc_extents *extents)
{
    const uint64_t offset = store->size;
    const int error = psc_store_append(store, record->bytes, record->size);
    return error ? error : psc_extents_add(extents, record, offset);
}
