#include "recording/merge.h"

enum { REPORT_STEP = 8 << 20, FEW_LANES = 8, CROWDED_WINDOW_STEP = 16 << 10 };

/* Read at once, and shared by the lanes of its parts. */
struct mixed_stretch {
    size_t references;
    struct psc_window window;
};

static void release_mixed_stretch(struct mixed_stretch *stretch)
{
    if (stretch && --stretch->references == 0) {
        psc_window_release(&stretch->window);
        free(stretch);
    }
}

static void release_lane(struct lane *lane)
{
    psc_window_release(&lane->window);
    release_mixed_stretch(lane->source);
    lane->source = NULL;
}

void psc_merge_open(struct merge *merge, const psc_recording *recording, const struct psc_store *store,
                    const struct stretches *stretches)
{
    *merge = (struct merge){
        .recording = recording, .store = store, .stretches = stretches, .next_report = REPORT_STEP};
}

void psc_merge_release(struct merge *merge)
{
    release_lane(&merge->current);
    PSC_EACH (lane, &merge->waiting)
        release_lane(lane);
    psc_array_release(&merge->waiting);
}

void psc_merge_fail(struct merge *merge, int error)
{
    merge->error = error;
    psc_merge_release(merge);
}

static int fail_at(uint64_t offset)
{
    return psc_fail(
        EBADMSG, "the recording is damaged at offset %lu: a record is too short for what it holds", offset);
}

void psc_merge_reject(struct merge *merge)
{
    psc_merge_fail(merge, fail_at(psc_window_offset(&merge->current.window) - merge->current.record.size));
}

/* Moves a lane to its next record. 1, or 0 at its end, or an error. */
static int advance(struct merge *merge, struct lane *lane)
{
    if (!psc_window_remaining(&lane->window))
        return 0;
    const int error = psc_window_fetch_record(&lane->window);
    if (error)
        return error;
    if (!psc_window_has_record(&lane->window) ||
        !psc_record_open(merge->recording, lane->window.at, &lane->record))
        return fail_at(psc_window_offset(&lane->window));
    lane->window.at += lane->record.size;
    merge->bytes_done += lane->record.size;
    return 1;
}

static bool comes_before(uint64_t time, uint64_t begin, const struct lane *lane)
{
    return time != lane->record.time ? time < lane->record.time : begin < lane->begin;
}

static bool is_before(const struct lane *a, const struct lane *b)
{
    return comes_before(a->record.time, a->begin, b);
}

/* Puts `lane` into the heap in place of its first. */
static void replace_earliest(struct merge *merge, const struct lane *lane)
{
    struct lane *heap = merge->waiting.items;
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < merge->waiting.count; at = child) {
        child += child + 1 < merge->waiting.count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], lane))
            break;
        heap[at] = heap[child];
    }
    heap[at] = *lane;
}

/* Takes a lane that has not begun, even on a failure. */
static int add_lane(struct merge *merge, struct lane lane)
{
    const int state = psc_array_reserve(&merge->waiting, 1) < 0 ? -ENOMEM : advance(merge, &lane);
    if (state <= 0) {
        release_lane(&lane);
        return state;
    }
    struct lane *heap = merge->waiting.items;
    size_t at = merge->waiting.count++;
    for (; at > 0 && is_before(&lane, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = lane;
    return 0;
}

/* Cuts the next part off `source`: up to where time falls. `*time` is that of its first record. */
static int add_part(struct merge *merge, struct mixed_stretch *source, uint64_t *time)
{
    struct psc_window *rest = &source->window;
    struct lane part = {
        .window.at = rest->at, .record.time = *time, .begin = psc_window_offset(rest), .source = source};
    struct record record = part.record;
    for (uint64_t last = 0; psc_window_size(rest); last = record.time, rest->at += record.size) {
        if (!psc_window_has_record(rest) || !psc_record_open(merge->recording, rest->at, &record))
            return fail_at(psc_window_offset(rest));
        if (record.time < last)
            break;
    }
    *time = record.time;
    part.window.limit = rest->at;
    part.window.limit_offset = part.window.end_offset = psc_window_offset(rest);
    source->references++;
    return add_lane(merge, part);
}

static int open_mixed_stretch(struct merge *merge, const struct stretch *stretch)
{
    struct mixed_stretch *source = psc_calloc(1, sizeof *source);
    if (!source)
        return -ENOMEM;
    source->references = 1;
    psc_window_open(&source->window, merge->store, stretch->begin, stretch->end);
    int error = psc_window_fill(&source->window, stretch->end - stretch->begin);
    for (uint64_t time = stretch->first_time; !error && psc_window_size(&source->window);)
        error = add_part(merge, source, &time);
    release_mixed_stretch(source);
    return error;
}

static int open_next_stretch(struct merge *merge)
{
    const struct stretch *stretch = &merge->stretches->items[merge->opened++];
    if (stretch->is_mixed)
        return open_mixed_stretch(merge, stretch);
    struct lane lane = {.record.time = stretch->first_time, .begin = stretch->begin};
    psc_window_open(&lane.window, merge->store, stretch->begin, stretch->end);
    if (merge->waiting.count >= FEW_LANES)
        lane.window.step = CROWDED_WINDOW_STEP;
    return add_lane(merge, lane);
}

/* Stretches open in their order, so one is enough to make the heap's first the earliest of all that wait. */
static int open_due_stretch(struct merge *merge)
{
    if (merge->opened == merge->stretches->count)
        return 0;
    const struct stretch *stretch = &merge->stretches->items[merge->opened];
    const bool is_due =
        !merge->waiting.count || comes_before(stretch->earliest_time, stretch->begin, merge->waiting.items);
    return is_due ? open_next_stretch(merge) : 0;
}

/* Makes the earliest lane the current one. 1, or 0 at the end, or an error. */
static int choose_lane(struct merge *merge, bool is_loaded)
{
    int error = open_due_stretch(merge);
    if (error)
        return error;
    if (!is_loaded) {
        release_lane(&merge->current);
        if (!merge->waiting.count)
            return 0;
        merge->current = merge->waiting.items[0];
        const struct lane last = merge->waiting.items[--merge->waiting.count];
        replace_earliest(merge, &last);
    } else if (merge->waiting.count && is_before(merge->waiting.items, &merge->current)) {
        const struct lane earliest = merge->waiting.items[0];
        replace_earliest(merge, &merge->current);
        merge->current = earliest;
    }
    if ((error = open_due_stretch(merge)))
        return error;
    merge->rival_time = merge->waiting.count ? merge->waiting.items[0].record.time : UINT64_MAX;
    return 1;
}

const struct record *psc_merge_switch(struct merge *merge, bool is_loaded)
{
    if (merge->error)
        return NULL;
    if (merge->progress && merge->bytes_done >= merge->next_report) {
        const uint64_t total = merge->recording->facts.bytes;
        merge->progress(merge->progress_context, merge->bytes_done < total ? merge->bytes_done : total,
                        total);
        merge->next_report = merge->bytes_done + REPORT_STEP;
    }

    int state = is_loaded ? 1 : advance(merge, &merge->current);
    if (state >= 0)
        state = choose_lane(merge, state);
    if (state < 0)
        psc_merge_fail(merge, state);
    return state > 0 ? &merge->current.record : NULL;
}
