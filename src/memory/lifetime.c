/* From the calls in a sorted log to the time that each instance lived. */
#include "memory/index.h"

/* A retirement follows its instance: they have the same start, and the sort is stable. */
static void apply_retirement(struct psc_instance_index *index, size_t position, uint64_t time)
{
    const uint64_t start = index->entries[position].start;
    struct psc_lifetime *last =
        position > 0 && index->entries[position - 1].start == start ? &index->lifetimes[position - 1] : NULL;
    if (last && last->from < time && time < last->until)
        last->until = time;
    else if (index->stray_retirements++ == 0)
        index->first_stray = start;
}

static void read_log(struct psc_instance_index *index)
{
    for (size_t i = 0; i < index->count; i++) {
        const struct psc_log_detail *detail = &index->log->details.items[index->entries[i].detail];
        if (index->entries[i].tagged == PSC_RETIREMENT)
            apply_retirement(index, i, detail->until);
        else
            index->lifetimes[i] = (struct psc_lifetime){detail->from, detail->until};
    }
}

/* At the same time, one instance goes before the next comes. */
static int compare_changes(const void *left, const void *right)
{
    const struct psc_lifetime_change *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->is_birth - b->is_birth;
}

static int list_changes(struct psc_instance_index *index)
{
    for (uint32_t i = 0; i < index->count; i++) {
        const struct psc_lifetime life = index->lifetimes[i];
        if (life.from > 0 &&
            psc_array_push(&index->changes, (struct psc_lifetime_change){life.from, i, true}) < 0)
            return -ENOMEM;
        if (life.from < life.until && life.until < UINT64_MAX &&
            psc_array_push(&index->changes, (struct psc_lifetime_change){life.until, i, false}) < 0)
            return -ENOMEM;
    }
    if (index->changes.count > 1)
        qsort(index->changes.items, index->changes.count, sizeof *index->changes.items, compare_changes);
    return 0;
}

/* `ends` is a Fenwick tree: the furthest end among the retired, for each prefix of the log. */
static void note_retired(const struct psc_instance_index *index, uint64_t *ends, uint32_t position)
{
    const uint64_t end = psc_entry_end(index, &index->entries[position]);
    for (size_t i = position; i < index->count; i |= i + 1)
        ends[i] = end > ends[i] ? end : ends[i];
}

static int compare_ranges(const void *left, const void *right)
{
    const struct psc_address_range *a = left, *b = right;
    return a->end <= b->start ? -1 : b->end <= a->start;
}

static bool reuses_memory(const struct psc_instance_index *index, const uint64_t *ends, uint32_t position)
{
    for (size_t i = (size_t)psc_index_last_reached(index, position) + 1; i > 0; i &= i - 1)
        if (ends[i - 1] > index->entries[position].start)
            return true;
    const struct psc_log_entry *entry = &index->entries[position];
    const struct psc_address_range range = {entry->start, psc_entry_end(index, entry)};
    return index->log->vacated.count > 0 && bsearch(&range, index->log->vacated.items,
                                                    index->log->vacated.count, sizeof range, compare_ranges);
}

/* An instance that had no predecessor counts from the beginning, whenever it was registered. */
static int backdate_first_occupants(struct psc_instance_index *index)
{
    uint64_t *ends = psc_calloc(index->count, sizeof *ends);
    if (!ends)
        return -ENOMEM;
    size_t kept = 0;
    PSC_EACH (change, &index->changes) {
        const uint32_t detail = index->entries[change->position].detail;
        if (!change->is_birth) {
            note_retired(index, ends, change->position);
        } else if (index->log->details.items[detail].from_if_reused &&
                   !reuses_memory(index, ends, change->position)) {
            index->lifetimes[change->position].from = 0;
            continue;
        }
        index->changes.items[kept++] = *change;
    }
    index->changes.count = kept;
    free(ends);
    return 0;
}

int psc_index_find_lifetimes(struct psc_instance_index *index)
{
    index->lifetimes = psc_calloc(index->count, sizeof *index->lifetimes);
    if (!index->lifetimes)
        return -ENOMEM;
    read_log(index);
    return list_changes(index) < 0 ? -ENOMEM : backdate_first_occupants(index);
}
