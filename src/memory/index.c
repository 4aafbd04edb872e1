#include "memory/index.h"

#include <inttypes.h>

enum { BLOCK = 16 }; /* entries */

/* Leaves each position at the first entry of its block. */
static void search_blocks(const struct psc_instance_index *index, const uint64_t *addresses,
                          uint32_t *positions, size_t count)
{
    const uint64_t *starts = index->block_starts;
    for (size_t i = 0; i < count; i++)
        positions[i] = 0;
    for (uint32_t range = (uint32_t)(index->count + BLOCK - 1) / BLOCK; range > 1; range -= range / 2) {
        for (size_t i = 0; i < count; i++) {
            const uint32_t middle = positions[i] + range / 2;
            positions[i] = starts[middle] <= addresses[i] ? middle : positions[i];
        }
    }
    for (size_t i = 0; i < count; i++)
        positions[i] *= BLOCK;
}

void psc_index_search(const struct psc_instance_index *index, const uint64_t *addresses, uint32_t *positions,
                      size_t count)
{
    search_blocks(index, addresses, positions, count);
    if (index->count == 0)
        return;
    const struct psc_log_entry *entries = index->entries;
    const uint32_t last = (uint32_t)index->count - 1;
    for (uint32_t step = BLOCK / 2; step > 0; step /= 2) {
        for (size_t i = 0; i < count; i++) {
            const uint32_t middle = positions[i] + step < last ? positions[i] + step : last;
            positions[i] = entries[middle].start <= addresses[i] ? middle : positions[i];
        }
    }
}

static int list_block_starts(struct psc_instance_index *index)
{
    index->block_starts = psc_calloc(index->count / BLOCK + 1, sizeof *index->block_starts);
    if (!index->block_starts)
        return -ENOMEM;
    for (size_t i = 0; i < index->count; i += BLOCK)
        index->block_starts[i / BLOCK] = index->entries[i].start;
    return 0;
}

/* It is seldom far, so the steps start small. */
uint32_t psc_index_last_reached(const struct psc_instance_index *index, uint32_t position)
{
    const uint64_t end = psc_entry_end(index, &index->entries[position]);
    size_t step = 1;
    while (position + step < index->count && index->entries[position + step].start < end)
        step *= 2;
    while ((step /= 2) > 0)
        if (position + step < index->count && index->entries[position + step].start < end)
            position += (uint32_t)step;
    return position;
}

static void travel_to(struct psc_instance_index *index, uint64_t time)
{
    const struct psc_lifetime_change *changes = index->changes.items;
    while (index->applied < index->changes.count && changes[index->applied].time <= time)
        psc_bit_tree_toggle(&index->living, changes[index->applied++].position);
    while (index->applied > 0 && changes[index->applied - 1].time > time)
        psc_bit_tree_toggle(&index->living, changes[--index->applied].position);
}

uint32_t psc_index_settle(struct psc_instance_index *index, uint32_t position, uint64_t address,
                          uint64_t time)
{
    if (index->lifetimes) {
        travel_to(index, time);
        position = psc_bit_tree_at_or_before(&index->living, position);
    }
    if (position >= index->count)
        return PSC_NOWHERE;
    const struct psc_log_entry *entry = &index->entries[position];
    return entry->start <= address && address < psc_entry_end(index, entry) ? position : PSC_NOWHERE;
}

uint32_t psc_index_find(struct psc_instance_index *index, uint64_t address, uint64_t time)
{
    uint32_t position;
    psc_index_search(index, &address, &position, 1);
    return psc_index_settle(index, position, address, time);
}

static int check_apart(const struct psc_instance_index *index, uint32_t first, uint32_t second)
{
    const psc_analyzer *analyzer = index->analyzer;
    const struct psc_log_entry *a = &index->entries[first], *b = &index->entries[second];
    if (psc_entry_end(index, a) <= b->start)
        return 0;
    return psc_fail(EINVAL,
                    "instances overlap: '%.300s' at %#" PRIx64 "-%#" PRIx64 " and '%.300s' at %#" PRIx64
                    "-%#" PRIx64 "; register each once, and retire it before its memory is reused",
                    analyzer->tagged.items[a->tagged].type->name, a->start, psc_entry_end(index, a),
                    analyzer->tagged.items[b->tagged].type->name, b->start, psc_entry_end(index, b));
}

/* Checks those that live from the beginning, and makes them the living. */
static int admit_first(struct psc_instance_index *index)
{
    uint32_t last = PSC_NOWHERE;
    for (uint32_t i = 0; i < index->count; i++) {
        const struct psc_lifetime life = psc_index_lifetime(index, i);
        if (life.from > 0 || life.until == 0)
            continue;
        if (last != PSC_NOWHERE && check_apart(index, last, i) < 0)
            return -EINVAL;
        if (index->lifetimes)
            psc_bit_tree_toggle(&index->living, i);
        last = i;
    }
    return 0;
}

static int admit_later(struct psc_instance_index *index)
{
    PSC_EACH (change, &index->changes) {
        if (change->is_birth) {
            const uint32_t reached = psc_index_last_reached(index, change->position);
            const uint32_t neighbour = psc_bit_tree_at_or_before(&index->living, reached);
            if (neighbour != PSC_NOWHERE && check_apart(index, neighbour, change->position) < 0)
                return -EINVAL;
        }
        psc_bit_tree_toggle(&index->living, change->position);
        index->applied++;
    }
    return 0;
}

int psc_index_build(struct psc_instance_index *index, const psc_analyzer *analyzer,
                    struct psc_instance_log *log)
{
    *index = (struct psc_instance_index){.analyzer = analyzer,
                                         .log = log,
                                         .stray_retirements = log->stray_retirements,
                                         .first_stray = log->first_stray,
                                         .entries = log->entries.items,
                                         .count = log->entries.count};
    if (psc_sort_entries(log->entries.items, log->entries.count) < 0 || list_block_starts(index) < 0)
        return -ENOMEM;
    if (log->has_times &&
        (psc_index_find_lifetimes(index) < 0 || psc_bit_tree_init(&index->living, index->count) < 0))
        return -ENOMEM;
    return admit_first(index) < 0 ? -EINVAL : admit_later(index);
}

void psc_index_release(struct psc_instance_index *index)
{
    free(index->block_starts);
    free(index->lifetimes);
    psc_array_release(&index->changes);
    psc_bit_tree_release(&index->living);
    *index = (struct psc_instance_index){0};
}

int psc_analyzer_check(psc_analyzer *analyzer)
{
    if (!analyzer)
        return psc_fail(EINVAL, "cannot check instances: the analyzer is NULL");
    PSC_EACH (log, &analyzer->logs) {
        struct psc_instance_index index;
        const int error = psc_index_build(&index, analyzer, log);
        psc_index_release(&index);
        if (error < 0)
            return error;
    }
    return 0;
}
