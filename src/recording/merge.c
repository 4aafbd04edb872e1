#include "recording/merge.h"

enum { REPORT_STEP = 8 << 20, FEW_INPUTS = 8, CROWDED_WINDOW_STEP = 16 << 10 };

/* Read at once, and shared by the inputs of its parts. */
struct psc_mixed_extent {
    size_t references;
    struct psc_window window;
};

static void release_mixed_extent(struct psc_mixed_extent *extent)
{
    if (extent && --extent->references == 0) {
        psc_window_release(&extent->window);
        free(extent);
    }
}

static void release_input(struct psc_merge_input *input)
{
    psc_window_release(&input->window);
    release_mixed_extent(input->source);
    input->source = NULL;
}

void psc_merge_open(struct psc_merge *merge, const psc_recording *recording, const struct psc_store *store,
                    const struct psc_extents *extents)
{
    *merge = (struct psc_merge){
        .recording = recording, .store = store, .extents = extents, .next_report = REPORT_STEP};
}

void psc_merge_release(struct psc_merge *merge)
{
    release_input(&merge->current);
    PSC_EACH (input, &merge->waiting)
        release_input(input);
    psc_array_release(&merge->waiting);
}

void psc_merge_fail(struct psc_merge *merge, int error)
{
    merge->error = error;
    psc_merge_release(merge);
}

static int fail_at(uint64_t offset)
{
    return psc_fail(
        EBADMSG, "the recording is damaged at offset %lu: a record is too short for what it holds", offset);
}

void psc_merge_reject(struct psc_merge *merge)
{
    psc_merge_fail(merge, fail_at(psc_window_offset(&merge->current.window) - merge->current.record.size));
}

/* Moves an input to its next record. 1, or 0 at its end, or an error. */
static int advance(struct psc_merge *merge, struct psc_merge_input *input)
{
    if (!psc_window_remaining(&input->window))
        return 0;
    const int error = psc_window_fetch_record(&input->window);
    if (error)
        return error;
    if (!psc_window_has_record(&input->window) ||
        !psc_record_open(merge->recording, input->window.at, &input->record))
        return fail_at(psc_window_offset(&input->window));
    input->window.at += input->record.size;
    merge->bytes_done += input->record.size;
    return 1;
}

static bool comes_before(uint64_t time, uint64_t begin, const struct psc_merge_input *input)
{
    return time != input->record.time ? time < input->record.time : begin < input->begin;
}

static bool is_before(const struct psc_merge_input *a, const struct psc_merge_input *b)
{
    return comes_before(a->record.time, a->begin, b);
}

/* Puts `input` into the heap in place of its first. */
static void replace_earliest(struct psc_merge *merge, const struct psc_merge_input *input)
{
    struct psc_merge_input *heap = merge->waiting.items;
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < merge->waiting.count; at = child) {
        child += child + 1 < merge->waiting.count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], input))
            break;
        heap[at] = heap[child];
    }
    heap[at] = *input;
}

/* Takes an input that has not begun, even on a failure. */
static int add_input(struct psc_merge *merge, struct psc_merge_input input)
{
    const int state = psc_array_reserve(&merge->waiting, 1) < 0 ? -ENOMEM : advance(merge, &input);
    if (state <= 0) {
        release_input(&input);
        return state;
    }
    struct psc_merge_input *heap = merge->waiting.items;
    size_t at = merge->waiting.count++;
    for (; at > 0 && is_before(&input, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = input;
    return 0;
}

/* Cuts the next part off `source`: up to where time falls. `*time` is that of its first record. */
static int add_part(struct psc_merge *merge, struct psc_mixed_extent *source, uint64_t *time)
{
    struct psc_window *rest = &source->window;
    struct psc_merge_input part = {
        .window.at = rest->at, .record.time = *time, .begin = psc_window_offset(rest), .source = source};
    struct psc_record record = part.record;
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
    return add_input(merge, part);
}

static int open_mixed_extent(struct psc_merge *merge, const struct psc_extent *extent)
{
    struct psc_mixed_extent *source = psc_calloc(1, sizeof *source);
    if (!source)
        return -ENOMEM;
    source->references = 1;
    psc_window_open(&source->window, merge->store, extent->begin, extent->end);
    int error = psc_window_fill(&source->window, extent->end - extent->begin);
    for (uint64_t time = extent->first_time; !error && psc_window_size(&source->window);)
        error = add_part(merge, source, &time);
    release_mixed_extent(source);
    return error;
}

static int open_next_extent(struct psc_merge *merge)
{
    const struct psc_extent *extent = &merge->extents->items[merge->opened++];
    if (extent->is_mixed)
        return open_mixed_extent(merge, extent);
    struct psc_merge_input input = {.record.time = extent->first_time, .begin = extent->begin};
    psc_window_open(&input.window, merge->store, extent->begin, extent->end);
    if (merge->waiting.count >= FEW_INPUTS)
        input.window.step = CROWDED_WINDOW_STEP;
    return add_input(merge, input);
}

static void pass_over_extents(struct psc_merge *merge)
{
    for (; merge->opened < merge->extents->count; merge->opened++) {
        const struct psc_extent *extent = &merge->extents->items[merge->opened];
        if (extent->has_sideband || extent->latest_time >= merge->from_time)
            return;
        merge->bytes_done += extent->end - extent->begin;
    }
}

/* Extents open in their order, so one is enough to make the heap's first the earliest of all that wait. */
static int open_due_extent(struct psc_merge *merge)
{
    pass_over_extents(merge);
    if (merge->opened == merge->extents->count)
        return 0;
    const struct psc_extent *extent = &merge->extents->items[merge->opened];
    const bool is_due =
        !merge->waiting.count || comes_before(extent->earliest_time, extent->begin, merge->waiting.items);
    return is_due ? open_next_extent(merge) : 0;
}

/* Makes the earliest input the current one. 1, or 0 at the end, or an error. */
static int choose_input(struct psc_merge *merge, bool is_loaded)
{
    int error = open_due_extent(merge);
    if (error)
        return error;
    if (!is_loaded) {
        release_input(&merge->current);
        if (!merge->waiting.count)
            return 0;
        merge->current = merge->waiting.items[0];
        const struct psc_merge_input last = merge->waiting.items[--merge->waiting.count];
        replace_earliest(merge, &last);
    } else if (merge->waiting.count && is_before(merge->waiting.items, &merge->current)) {
        const struct psc_merge_input earliest = merge->waiting.items[0];
        replace_earliest(merge, &merge->current);
        merge->current = earliest;
    }
    if ((error = open_due_extent(merge)))
        return error;
    merge->rival_time = merge->waiting.count ? merge->waiting.items[0].record.time : UINT64_MAX;
    return 1;
}

const struct psc_record *psc_merge_switch(struct psc_merge *merge, bool is_loaded)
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
        state = choose_input(merge, state);
    if (state < 0)
        psc_merge_fail(merge, state);
    return state > 0 ? &merge->current.record : NULL;
}
