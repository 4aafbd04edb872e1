#include "perfdata/scan_ahead.h"

#include "recording/notes.h"

enum { MIN_PART_SIZE = 1 << 20, PLAUSIBLE_RECORDS = 8, MAX_KERNEL_TYPE = 31 };

static bool is_plausible(const uint8_t *at, const uint8_t *limit)
{
    for (int i = 0; i < PLAUSIBLE_RECORDS && limit - at >= RECORD_HEADER_SIZE; i++) {
        const uint32_t type = load_u32(at);
        const uint16_t size = psc_record_size(at);
        if (!size || size % 8 || !type ||
            (type > MAX_KERNEL_TYPE && type != RECORD_FINISHED_ROUND && type != RECORD_NOTE))
            return false;
        if (size > limit - at)
            return i > 0;
        at += size;
    }
    return true;
}

static bool guess_first_record(struct psc_window *window)
{
    if (psc_window_fill(window, UINT16_MAX) < 0)
        return false;
    for (; psc_window_size(window) >= RECORD_HEADER_SIZE; window->at += 8) {
        if (is_plausible(window->at, window->limit))
            return true;
    }
    return false;
}

/* False, with nothing changed, for a record that the scan must see itself. */
static bool count_next(struct psc_scan_part *part, struct psc_window *window, struct psc_record *record)
{
    psc_recording *counts = &part->counts;
    struct psc_label_change change;
    if ((!psc_window_has_record(window) &&
         (psc_window_fetch_record(window) < 0 || !psc_window_has_record(window))) ||
        !psc_record_open(counts, window->at, record))
        return false;
    const bool is_round = record->type == RECORD_FINISHED_ROUND;
    const bool is_plain = record->type < RECORD_FIRST_OF_PERF
                              ? record->type != 0
                              : is_round || psc_note_read_label(record, &change);
    /* A first record without a time would need that of the record before the part. */
    if (!is_plain || !record->time || psc_extents_add(&counts->extents, record, part->end) < 0)
        return false;
    window->at += record->size;
    if (!is_round)
        psc_recording_count(counts, record);
    psc_recording_take_repeats(counts, record, window);
    part->end = psc_window_offset(window);
    part->last_time = record->time;
    return true;
}

static void *scan_part(void *argument)
{
    struct psc_scan_part *part = argument;
    struct psc_window window;
    struct psc_record record = {0};
    psc_window_open(&window, part->input, part->from, part->file_end);
    if (guess_first_record(&window)) {
        part->begin = part->end = psc_window_offset(&window);
        while (part->end < part->until && !atomic_load_explicit(&part->is_abandoned, memory_order_relaxed) &&
               count_next(part, &window, &record))
            continue;
    }
    psc_window_release(&window);
    return NULL;
}

static int borrow_events(psc_recording *counts, const psc_recording *recording)
{
    counts->ids = recording->ids;
    counts->id_map = recording->id_map;
    counts->id_offset = recording->id_offset;
    counts->id_from_end = recording->id_from_end;
    PSC_EACH (event, &recording->events) {
        if (psc_array_push(&counts->events, *event) < 0)
            return -ENOMEM;
    }
    return 0;
}

static void release_part(struct psc_scan_part *part)
{
    free(part->counts.events.items);
    free(part->counts.extents.items);
}

/* Parts begin with a block, as extents do, so the index is the same for any number of them. */
int psc_scan_ahead_begin(struct psc_scan_ahead *ahead, const psc_recording *recording,
                         const struct psc_window *records, uint32_t max_threads)
{
    const uint64_t end = records->end_offset, size = psc_window_remaining(records);
    const size_t count = psc_worker_count(max_threads, size / MIN_PART_SIZE) - 1;
    if (!count || !recording->events.count)
        return 0;
    if (!(ahead->parts = psc_calloc(count, sizeof *ahead->parts)))
        return -ENOMEM;
    const uint64_t step = size / (count + 1) / EXTENT_BLOCK_SIZE * EXTENT_BLOCK_SIZE;
    for (uint64_t from = psc_window_offset(records) / EXTENT_BLOCK_SIZE * EXTENT_BLOCK_SIZE + step;
         ahead->count < count; ahead->count++, from += step) {
        struct psc_scan_part *part = &ahead->parts[ahead->count];
        part->from = from;
        part->until = ahead->count + 1 < count ? from + step : end;
        part->file_end = end;
        part->input = records->store;
        const int error = borrow_events(&part->counts, recording);
        if (error || !psc_worker_start(&part->thread, scan_part, part)) {
            release_part(part);
            return error;
        }
    }
    return 0;
}

int psc_scan_ahead_take(struct psc_scan_ahead *ahead, psc_recording *recording, struct psc_window *window,
                        uint64_t *time)
{
    struct psc_scan_part *part = &ahead->parts[ahead->next++];
    pthread_join(part->thread, NULL);
    int error = 0;
    if (part->begin == psc_window_offset(window) && part->end > part->begin) {
        error = psc_recording_absorb(recording, &part->counts);
        psc_window_skip(window, part->end - part->begin);
        *time = part->last_time;
    }
    release_part(part);
    return error;
}

void psc_scan_ahead_end(struct psc_scan_ahead *ahead)
{
    for (size_t i = ahead->next; i < ahead->count; i++) {
        atomic_store(&ahead->parts[i].is_abandoned, true);
        pthread_join(ahead->parts[i].thread, NULL);
        release_part(&ahead->parts[i]);
    }
    free(ahead->parts);
    *ahead = (struct psc_scan_ahead){0};
}
