#include "sample/rescan.h"

#include "base/clock.h"
#include "sample/snapshot.h"

#include <string.h>

enum { PAUSE_PER_SCAN = 20 }; /* a process with many mappings is scanned less often */

struct psc_scanned_process *psc_rescan_add(struct psc_rescan *rescan, pid_t process)
{
    if (psc_array_push(&rescan->processes, (struct psc_scanned_process){.id = process}) < 0)
        return NULL;
    return &rescan->processes.items[rescan->processes.count - 1];
}

void psc_rescan_release(struct psc_rescan *rescan)
{
    PSC_EACH (process, &rescan->processes) {
        psc_array_release(&process->known);
        psc_array_release(&process->found);
    }
    psc_array_release(&rescan->processes);
    rescan->not_before = 0;
}

static int compare_overlap(const void *key, const void *item)
{
    const struct psc_mapped_range *a = key, *b = item;
    return a->address + a->length <= b->address ? -1 : a->address >= b->address + b->length;
}

int psc_rescan_note(struct psc_scanned_process *process, const psc_mapping *mapping, uint64_t now,
                    uint64_t *time)
{
    const struct psc_mapped_range range = {mapping->address, mapping->length, mapping->file_offset,
                                           mapping->inode};
    if (psc_array_push(&process->found, range) < 0)
        return -ENOMEM;
    const struct psc_mapped_range *old =
        process->known.count
            ? bsearch(&range, process->known.items, process->known.count, sizeof range, compare_overlap)
            : NULL;

    /* It may have run since the last scan. But code that it replaces must keep its own samples. */
    *time = old ? now : process->time;
    return !old || memcmp(old, &range, sizeof range) != 0;
}

int psc_rescan_process(struct psc_scanned_process *process, struct psc_builder *builder, uint64_t now)
{
    const struct psc_code_ranges spare = process->known;
    process->known = process->found;
    process->found = spare;
    process->found.count = 0;
    const int error = psc_snapshot_mappings(
        &(struct psc_snapshot){.builder = builder, .scanned = process, .now = now}, process->id);
    process->time = now;
    return error;
}

int psc_rescan(struct psc_rescan *rescan, struct psc_builder *builder, uint64_t now, bool is_last)
{
    const uint64_t start = psc_now(CLOCK_MONOTONIC);
    if (start < rescan->not_before && !is_last)
        return 0;
    const uint64_t cpu_time = psc_now(CLOCK_THREAD_CPUTIME_ID);
    int error = 0;
    for (size_t i = 0; !error && i < rescan->processes.count; i++)
        error = psc_rescan_process(&rescan->processes.items[i], builder, now);
    rescan->not_before = start + PAUSE_PER_SCAN * (psc_now(CLOCK_THREAD_CPUTIME_ID) - cpu_time);
    return error;
}
