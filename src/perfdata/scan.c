/*
 * The one pass that checks, counts and indexes a file's records.
 *
 * They stay where they are until a compressed one turns up. From then on all go to a store of their
 * own, which begins with a copy of the input so far, so that the index stays true.
 */
#include "perfdata/reader.h"

#include "perfdata/scan_ahead.h"
#include "perfdata/unpack.h"
#include "recording/notes.h"

enum { STOP = 1 }; /* besides 0 and errors: nothing further can be trusted */
enum { REPORT_STEP = 16 << 20, FREE_UNPACKED_SIZE = 256 << 20, MAX_RATIO = 1000 };

struct scan {
    struct psc_reader *reader;
    psc_recording *recording;
    struct psc_window window;
    uint64_t offset; /* of the input's record at hand */
    struct psc_record record;
    struct psc_scan_ahead ahead;

    struct psc_unpacker *unpacker; /* NULL before the first compressed record */
    struct psc_buffer unpacked;    /* what does not make a whole record yet */
    uint64_t packed_size, unpacked_size;
};

static int stop_at_damage(struct scan *scan, const char *reason)
{
    const int error = psc_reader_cut(scan->reader, "is damaged at offset %lu: %s", scan->offset, reason);
    return error ? error : STOP;
}

static int stop_at_end(struct scan *scan)
{
    const int error = psc_reader_cut(
        scan->reader, "is truncated or damaged at offset %lu: a record there runs past the end",
        scan->offset);
    return error ? error : STOP;
}

/* A record of the input, or one that was unpacked. */
static int take_record(struct scan *scan, const uint8_t *bytes)
{
    psc_recording *recording = scan->recording;
    struct psc_record *record = &scan->record;
    if (!psc_record_open(recording, bytes, record))
        return stop_at_damage(scan, "a record is too short for its kind");
    if (record->type == 0 || record->type > UINT16_MAX)
        return stop_at_damage(scan, "no record is of that kind");

    /* perf may end a round every few records. That must not end an extent. */
    if (record->type == RECORD_FINISHED_ROUND && !scan->unpacker)
        return psc_extents_add(&recording->extents, record, scan->offset);
    struct psc_label_change change;
    if (record->type >= RECORD_FIRST_OF_PERF && !psc_note_read_label(record, &change))
        return psc_reader_take_description(scan->reader, record);
    psc_recording_count(recording, record);
    return scan->unpacker ? psc_record_keep(record, &recording->store, &recording->extents)
                          : psc_extents_add(&recording->extents, record, scan->offset);
}

static int begin_unpacking(struct scan *scan)
{
    if (!(scan->unpacker = psc_unpacker_new()))
        return psc_negative_errno();
    scan->recording->store.may_spill = true;
    struct psc_window before;
    psc_window_open(&before, &scan->reader->input, 0, scan->offset);
    int error = 0;
    while (!error && psc_window_remaining(&before) && !(error = psc_window_fill(&before, 1))) {
        error = psc_store_append(&scan->recording->store, before.at, psc_window_size(&before));
        before.at = before.limit;
    }
    psc_window_release(&before);
    return error;
}

static int take_unpacked_records(struct scan *scan)
{
    struct psc_span rest = span_of(&scan->unpacked);
    while (span_size(&rest) >= RECORD_HEADER_SIZE && psc_record_size(rest.at) <= span_size(&rest)) {
        const int state = take_record(scan, rest.at);
        if (state)
            return state;
        rest.at += scan->record.size;
    }
    scan->unpacked.count = span_size(&rest);
    if (scan->unpacked.count)
        memmove(scan->unpacked.items, rest.at, scan->unpacked.count);
    return 0;
}

static int check_unpacked_size(const struct scan *scan)
{
    const uint64_t chosen = scan->reader->options.max_decompressed_size;
    const uint64_t limit = chosen ? chosen : FREE_UNPACKED_SIZE + MAX_RATIO * scan->packed_size;
    if (scan->unpacked_size <= limit)
        return 0;
    return psc_fail(
        EFBIG,
        "%s decompresses to more than the limit of %lu bytes by offset %lu; if it can be trusted, "
        "raise max_decompressed_size (perfscope export --max-decompressed-size)",
        scan->reader->name, limit, scan->offset);
}

static int take_compressed(struct scan *scan, uint32_t type, struct psc_span packed)
{
    if (type == RECORD_COMPRESSED2) { /* it is padded, and so says how much it holds */
        const uint64_t size = take_u64(&packed);
        if (packed.is_overrun || size > span_size(&packed))
            return stop_at_damage(scan, "a compressed record is shorter than it says");
        packed.end = packed.at + size;
    }
    int state = scan->unpacker ? 0 : begin_unpacking(scan);
    scan->packed_size += span_size(&packed);
    for (int more = span_size(&packed) > 0; more && !state;) {
        const size_t before = scan->unpacked.count;
        more = psc_unpacker_step(scan->unpacker, &packed, &scan->unpacked);
        if (more < 0)
            return more == -EBADMSG ? stop_at_damage(scan, psc_last_error()) : more;
        scan->unpacked_size += scan->unpacked.count - before;
        if (!(state = check_unpacked_size(scan)))
            state = take_unpacked_records(scan);
    }
    return state;
}

/* Two kinds are followed by bytes that their size does not include. */
static int take_payload(struct scan *scan, uint32_t type, struct psc_span body)
{
    const uint64_t size = type == RECORD_AUXTRACE ? take_u64(&body) : take_u32(&body);
    if (body.is_overrun || size > psc_window_remaining(&scan->window))
        return stop_at_end(scan);
    scan->reader->has_aux_trace |= type == RECORD_AUXTRACE;
    if (type == RECORD_TRACING_DATA && size <= MAX_FEATURE_SIZE) {
        struct psc_buffer *feature = &scan->recording->features[FEATURE_TRACING_DATA];
        const int error = psc_window_fill(&scan->window, size);
        if (error)
            return error;
        feature->count = 0;
        psc_buffer_put(feature, scan->window.at, size);
        if (psc_buffer_status(feature) < 0)
            return -ENOMEM;
    }
    psc_window_skip(&scan->window, size);
    return 0;
}

static int take_next(struct scan *scan)
{
    struct psc_window *window = &scan->window;
    if (!psc_window_has_record(window)) {
        const int error = psc_window_fetch_record(window);
        if (error || !psc_window_has_record(window))
            return error ? error : stop_at_end(scan);
    }
    const uint8_t *bytes = window->at;
    const uint32_t type = load_u32(bytes);
    window->at += psc_record_size(bytes);
    if (type < RECORD_FIRST_OF_PERF || psc_record_size(bytes) < RECORD_HEADER_SIZE) {
        const int state = take_record(scan, bytes);
        if (!state && !scan->unpacker)
            psc_recording_take_repeats(scan->recording, &scan->record, window);
        return state;
    }

    const struct psc_span body = {bytes + RECORD_HEADER_SIZE, window->at, false};
    if (type == RECORD_ATTR || type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2)
        psc_scan_ahead_end(&scan->ahead); /* the events or the store are about to change */
    if (type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2)
        return take_compressed(scan, type, body);
    if (type == RECORD_AUXTRACE || type == RECORD_TRACING_DATA)
        return take_payload(scan, type, body);
    return take_record(scan, bytes);
}

static int take_all(struct scan *scan, uint64_t end)
{
    const psc_recording_options *options = &scan->reader->options;
    uint64_t next_report = REPORT_STEP;
    int state = 0;
    while (!state && (scan->offset = psc_window_offset(&scan->window)) < end) {
        if (scan->offset + scan->unpacked_size >= next_report && options->progress) {
            options->progress(options->progress_context, scan->offset, end);
            next_report += REPORT_STEP;
        }
        if (scan->offset >= psc_scan_ahead_next(&scan->ahead))
            state = psc_scan_ahead_take(&scan->ahead, scan->recording, &scan->window, &scan->record.time);
        else
            state = take_next(scan);
    }
    return !state && scan->unpacked.count ? stop_at_end(scan) : state;
}

int psc_reader_scan(struct psc_reader *reader, uint64_t begin, uint64_t end)
{
    struct scan scan = {.reader = reader, .recording = reader->recording};
    psc_window_open(&scan.window, &reader->input, begin, end);
    int state =
        psc_scan_ahead_begin(&scan.ahead, reader->recording, &scan.window, reader->options.max_threads);
    if (!state)
        state = take_all(&scan, end);
    psc_scan_ahead_end(&scan.ahead);
    psc_window_release(&scan.window);
    if (!scan.unpacker) {
        reader->recording->store = reader->input;
        reader->recording->store.may_spill = false;
        reader->input = PSC_EMPTY_STORE;
    }
    psc_unpacker_free(scan.unpacker);
    free(scan.unpacked.items);
    return state == STOP ? 0 : state;
}
