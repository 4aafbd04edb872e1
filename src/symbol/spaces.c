#include "symbol/spaces.h"

#include <string.h>

struct process_key {
    const struct psc_spaces *spaces;
    pid_t process;
};

static bool is_process(const void *key, uint32_t index)
{
    const struct process_key *wanted = key;
    return wanted->spaces->all.items[index].process == wanted->process;
}

static uint32_t index_of(const struct psc_spaces *spaces, pid_t process)
{
    const struct process_key key = {spaces, process};
    return psc_map_find(&spaces->by_process, psc_hash_u64((uint32_t)process, 0), is_process, &key);
}

const struct psc_space *psc_spaces_find(const struct psc_spaces *spaces, pid_t process)
{
    static const struct psc_space no_user = {.version = 0};
    static const struct psc_space no_kernel = {.process = PSC_KERNEL_PROCESS, .version = UINT64_MAX};
    const uint32_t index = index_of(spaces, process);
    if (index != PSC_MAP_NONE)
        return &spaces->all.items[index];
    return process == PSC_KERNEL_PROCESS ? &no_kernel : &no_user;
}

static struct psc_space *find_or_add(struct psc_spaces *spaces, pid_t process)
{
    const uint32_t index = index_of(spaces, process);
    if (index != PSC_MAP_NONE)
        return &spaces->all.items[index];
    if (psc_array_reserve(&spaces->all, 1) < 0 ||
        psc_map_add(&spaces->by_process, psc_hash_u64((uint32_t)process, 0), spaces->all.count) < 0)
        return NULL;
    struct psc_space *space = &spaces->all.items[spaces->all.count++];
    *space = (struct psc_space){.process = process};
    return space;
}

static size_t first_ending_after(const struct psc_space *space, uint64_t address)
{
    size_t low = 0, high = space->ranges.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (space->ranges.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct psc_code_range *psc_space_range(const struct psc_space *space, uint64_t address)
{
    const size_t at = first_ending_after(space, address);
    return at < space->ranges.count && space->ranges.items[at].start <= address ? &space->ranges.items[at]
                                                                                : NULL;
}

/* The kernel reports no unmapping: a range ends when another takes its place, in whole or in part. */
static int map_range(struct psc_space *space, const struct psc_code_range *range)
{
    if (psc_array_reserve(&space->ranges, 2) < 0)
        return -ENOMEM;
    struct psc_code_range *ranges = space->ranges.items;
    const size_t first = first_ending_after(space, range->start);
    size_t past = first;
    while (past < space->ranges.count && ranges[past].start < range->end)
        past++;

    struct psc_code_range pieces[3];
    size_t count = 0;
    if (first < past && ranges[first].start < range->start) {
        pieces[count] = ranges[first];
        pieces[count++].end = range->start;
    }
    if (range->module)
        pieces[count++] = *range;
    if (first < past && ranges[past - 1].end > range->end) {
        pieces[count] = ranges[past - 1];
        pieces[count].offset += range->end - pieces[count].start;
        pieces[count++].start = range->end;
    }
    memmove(ranges + first + count, ranges + past, (space->ranges.count - past) * sizeof *ranges);
    memcpy(ranges + first, pieces, count * sizeof *ranges);
    space->ranges.count += count - (past - first);
    return 0;
}

static int inherit(struct psc_space *space, const struct psc_space *parent)
{
    space->ranges.count = 0;
    if (psc_array_reserve(&space->ranges, parent->ranges.count) < 0)
        return -ENOMEM;
    PSC_EACH (range, &parent->ranges)
        space->ranges.items[space->ranges.count++] = *range;
    return 0;
}

int psc_spaces_apply(struct psc_spaces *spaces, const struct psc_space_change *change)
{
    struct psc_space *space = find_or_add(spaces, change->process);
    if (!space)
        return -ENOMEM;
    space->version = ++spaces->last_version;

    if (change->kind == PSC_SPACE_MAP)
        return map_range(space, &change->range);
    if (change->kind == PSC_SPACE_FORK)
        return inherit(space, psc_spaces_find(spaces, change->parent));
    psc_array_release(&space->ranges);
    return 0;
}

void psc_spaces_release(struct psc_spaces *spaces)
{
    PSC_EACH (space, &spaces->all)
        psc_array_release(&space->ranges);
    psc_array_release(&spaces->all);
    psc_map_release(&spaces->by_process);
}
