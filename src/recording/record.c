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
static const struct recorded_event *owner_of(const psc_recording *recording, const struct record *record)
{
    const struct recorded_event *event = NULL;
    if (recording->id_from_end && record->size >= RECORD_HEADER_SIZE + recording->id_from_end)
        event = psc_recording_find_event(recording,
                                         load_u64(record->bytes + record->size - recording->id_from_end));
    return event ? event : recording->events.items;
}

bool psc_record_open_other(const psc_recording *recording, struct record *record)
{
    record->event = NULL;
    if (record->size < RECORD_HEADER_SIZE)
        return false;
    if (record->type >= RECORD_FIRST_OF_PERF) {
        struct label_change change;
        if (psc_note_read_label(record, &change))
            record->time = change.time;
        return true;
    }

    const struct recorded_event *event = owner_of(recording, record);
    if (!event || record->size < RECORD_HEADER_SIZE + event->trailer_size)
        return true; /* perhaps of a kind that has no trailer; those that we decode check their length */
    record->event = event;
    if (event->time_from_end)
        record->time = load_u64(record->bytes + record->size - event->time_from_end);
    if (record->type == PERF_RECORD_LOST_SAMPLES && record->time == 0)
        record->time = PSC_END_OF_TIME;
    return true;
}

uint64_t psc_record_lost(const struct record *record)
{
    if (record->type != PERF_RECORD_LOST && record->type != PERF_RECORD_LOST_SAMPLES)
        return 0;
    if (record->type == PERF_RECORD_LOST_SAMPLES && psc_record_misc(record) & MISC_FILTERED)
        return 0;
    struct span body = psc_record_body(record);
    if (record->type == PERF_RECORD_LOST)
        take_u64(&body); /* the event's id */
    return take_u64(&body);
}

static void count_loss(psc_recording *recording, const struct record *record)
{
    struct tally *tally = &recording->tally;
    if (record->type == PERF_RECORD_LOST)
        tally->ring_lost += psc_record_lost(record);
    else if (record->time == PSC_END_OF_TIME)
        tally->summary_lost += psc_record_lost(record);
    else
        tally->hardware_lost += psc_record_lost(record);
    recording->facts.lost = tally->hardware_lost +
                            (tally->ring_lost > tally->summary_lost ? tally->ring_lost : tally->summary_lost);
}

void psc_recording_count_other(psc_recording *recording, const struct record *record)
{
    struct label_change change;
    if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES) {
        count_loss(recording, record);
    } else if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE) {
        recording->facts.throttled += record->type == PERF_RECORD_THROTTLE;
        recording->tally.values |= PSC_THROTTLE;
    } else if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        recording->tally.values |= PSC_CONTEXT_SWITCH;
    } else if (record->type == PERF_RECORD_CGROUP) {
        recording->tally.values |= PSC_CGROUP;
    } else if (psc_note_read_label(record, &change)) {
        recording->tally.values |= PSC_LABEL;
    }
}

void psc_recording_take_alike(psc_recording *recording, struct record *last, struct psc_window *window)
{
    if (last->type != PERF_RECORD_SAMPLE || !last->event || !last->event->time_offset || !last->time)
        return;
    struct stretch *stretch = &recording->stretches.items[recording->stretches.count - 1];
    const size_t room =
        stretch->is_mixed ? MAX_MIXED_STRETCH_SIZE - (stretch->end - stretch->begin) : SIZE_MAX;
    const size_t available = psc_window_size(window) < room ? psc_window_size(window) : room;
    const struct likeness likeness = psc_likeness_of(recording, last);

    size_t size = 0, count = 0;
    uint64_t time = last->time;
    for (; psc_is_like(&likeness, window->at + size, available - size); size += likeness.size, count++) {
        const uint64_t next = load_u64(window->at + size + likeness.time_offset);
        if (next < time)
            break;
        time = next;
    }
    window->at += size;
    stretch->end += size;
    last->time = recording->stretches.last_time = time;
    recording->events.items[last->event->index].facts.samples += count;
    recording->facts.samples += count;
    recording->facts.bytes += size;
    if (time > recording->facts.last_time)
        recording->facts.last_time = time;
}

static int compare_stretches(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    if (a->earliest_time != b->earliest_time)
        return a->earliest_time < b->earliest_time ? -1 : 1;
    return (a->begin > b->begin) - (a->begin < b->begin);
}

void psc_stretches_sort(struct stretches *stretches)
{
    if (stretches->count)
        qsort(stretches->items, stretches->count, sizeof *stretches->items, compare_stretches);
}

int psc_record_keep(const struct record *record, struct psc_store *store, struct stretches *stretches)
{
    const uint64_t offset = store->size;
    const int error = psc_store_append(store, record->bytes, record->size);
    return error ? error : psc_stretches_add(stretches, record, offset);
}
