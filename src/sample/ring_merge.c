#include "sample/ring_merge.h"

#define AFTER_TRAILER_TIME (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* The rings that have records, as a binary heap at the front of the evlist's array. */
struct heap {
    struct psc_shared_ring **rings;
    size_t count;
    uint64_t sample_type;
    struct psc_ring_scratch *scratch;
};

void psc_rings_refresh(struct psc_evlist *evlist)
{
    PSC_EACH (shared, &evlist->rings) {
        psc_ring_refresh(&(*shared)->ring);
        (*shared)->due = (*shared)->ring.head;
    }
    /* A sample in a late ring may depend on a mapping that reached an early ring after the first look. */
    PSC_EACH (shared, &evlist->rings)
        psc_ring_refresh(&(*shared)->ring);
}

/* False if the ring is empty. */
static bool peek_time(const struct heap *heap, struct psc_shared_ring *shared)
{
    struct psc_ring copy = shared->ring;
    const struct perf_event_header *record = psc_ring_next(&copy, heap->scratch);
    if (!record) {
        shared->ring = copy;
        return false;
    }
    const size_t words = record->size / sizeof(uint64_t);
    const size_t at = record->type == PERF_RECORD_SAMPLE
                          ? (heap->sample_type & PERF_SAMPLE_IDENTIFIER ? 4 : 3)
                          : words - 1 - (size_t)__builtin_popcountll(heap->sample_type & AFTER_TRAILER_TIME);
    shared->next_time = at < words ? ((const uint64_t *)(const void *)record)[at] : 0;
    return true;
}

static void swap(struct psc_shared_ring **rings, size_t a, size_t b)
{
    struct psc_shared_ring *first = rings[a];
    rings[a] = rings[b];
    rings[b] = first;
}

static void sift_down(struct heap *heap, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && heap->rings[child + 1]->next_time < heap->rings[child]->next_time;
        if (heap->rings[at]->next_time <= heap->rings[child]->next_time)
            return;
        swap(heap->rings, at, child);
    }
}

static bool has_due_records(const struct psc_shared_ring *shared)
{
    return shared->ring.tail < shared->due;
}

/* Returns how many rings have records that are due. */
static size_t fill_heap(struct heap *heap, size_t ring_count)
{
    size_t due = 0;
    for (size_t i = 0; i < ring_count; i++) {
        struct psc_shared_ring *shared = heap->rings[i];
        if (!peek_time(heap, shared))
            continue;
        shared->room = shared->ring.size - (shared->ring.head - shared->ring.tail);
        shared->was_full = shared->room < shared->ring.size / 8;
        due += has_due_records(shared);
        swap(heap->rings, heap->count++, i);
    }
    for (size_t i = heap->count / 2; i-- > 0;)
        sift_down(heap, i);
    return due;
}

void psc_rings_merge(struct psc_evlist *evlist, struct psc_ring_scratch *scratch, psc_ring_record_fn *take,
                     void *context)
{
    struct heap heap = {evlist->rings.items, 0, evlist->plan->events.items[0].attr.sample_type, scratch};
    for (size_t due = fill_heap(&heap, evlist->rings.count); due && heap.count;) {
        struct psc_shared_ring *shared = heap.rings[0];
        const bool was_due = has_due_records(shared);
        const struct perf_event_header *record = psc_ring_next(&shared->ring, scratch);
        if (record) {
            shared->was_full |= shared->room < 2U * record->size;
            take(context, shared, record);
        }
        psc_ring_release(&shared->ring);

        if (!record || (heap.count > 1 && !peek_time(&heap, shared)))
            swap(heap.rings, 0, --heap.count);
        sift_down(&heap, 0);
        due -= was_due && !has_due_records(shared);
    }
}
