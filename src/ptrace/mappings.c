#include "ptrace/mappings.h"

#include "base/clock.h"
#include "base/map.h"
#include "ptrace/procfs.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

enum { REST_FACTOR = 100 /* a program that maps all the time costs us 1% of a CPU */ };

static int compare_address(const void *key, const void *item)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct psc_mapped_range *range = item;
    return address < range->address ? -1 : address - range->address >= range->length;
}

static const struct psc_mapped_range *find(const struct psc_known_mappings *known, uint64_t address)
{
    const struct psc_code_ranges *ranges = &known->code.found;
    return ranges->count
               ? bsearch(&address, ranges->items, ranges->count, sizeof *ranges->items, compare_address)
               : NULL;
}

bool psc_mappings_cover(const struct psc_known_mappings *known, uint64_t address)
{
    return find(known, address) != NULL;
}

static uint32_t hash_path(const struct psc_mapped_range *range, pid_t thread)
{
    char link[80], path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, thread, range->address,
             range->address + range->length);
    const ssize_t length = range->inode ? readlink(link, path, sizeof path) : 0;
    return length > 0 ? psc_hash_bytes(path, (size_t)length) : 0;
}

static uint64_t library_size(pid_t thread)
{
    struct psc_task_status status;
    return psc_read_status(thread, &status) ? status.library_size : 0;
}

bool psc_mappings_are_stale(const struct psc_known_mappings *known, pid_t thread, uint64_t address,
                            uint64_t virtual_size)
{
    /* dlopen() often puts a library just where dlclose() took another away. */
    const struct psc_mapped_range *range = find(known, address);
    if (range && hash_path(range, thread) != known->path_hashes.items[range - known->code.found.items])
        return true;
    if (virtual_size == known->virtual_size)
        return false;

    /* A new library cannot wait for the next reading: it may be among this sample's callers. */
    return psc_now(CLOCK_MONOTONIC) >= known->next_reading || library_size(thread) != known->library_size;
}

int psc_mappings_update(struct psc_known_mappings *known, struct psc_builder *builder,
                        const struct psc_record_origin *origin, uint64_t virtual_size)
{
    const uint64_t begin = psc_now(CLOCK_THREAD_CPUTIME_ID);
    known->code.id = origin->process_id;
    known->code.time = origin->time;
    known->path_hashes.count = 0;
    known->library_size = library_size(origin->thread_id);
    int error = psc_rescan_process(&known->code, builder, origin->time);
    for (size_t i = 0; !error && i < known->code.found.count; i++)
        error =
            psc_array_push(&known->path_hashes, hash_path(&known->code.found.items[i], origin->thread_id));
    known->virtual_size = virtual_size;
    known->next_reading = psc_now(CLOCK_MONOTONIC) + REST_FACTOR * (psc_now(CLOCK_THREAD_CPUTIME_ID) - begin);
    if (error)
        psc_mappings_forget(known);
    return error;
}

void psc_mappings_forget(struct psc_known_mappings *known)
{
    psc_array_release(&known->code.known);
    psc_array_release(&known->code.found);
    psc_array_release(&known->path_hashes);
}
