/*
 * Finding code that no event has reported. The kernel reports a mapping only if a sampled thread makes it
 * while the events are enabled, so the rest is looked for in /proc.
 */
#ifndef PSC_SAMPLE_RESCAN_H
#define PSC_SAMPLE_RESCAN_H

#include "base/alloc.h"
#include "recording/builder.h"

struct psc_mapped_range {
    uint64_t address, length, file_offset, inode;
};

struct psc_code_ranges {
    struct psc_mapped_range *items; /* by address */
    size_t count, capacity;
};

struct psc_scanned_process {
    pid_t id;
    struct psc_code_ranges known, found; /* in the latest scan, and so far in the current one */
    uint64_t time;                       /* of the latest scan; 0 before the second */
};

struct psc_rescan {
    PSC_ARRAY(struct psc_scanned_process) processes;
    uint64_t not_before; /* on the monotonic clock: scans take a bounded share of the time */
};

/* Returns the entry to give to the process's first snapshot, or NULL without memory. */
struct psc_scanned_process *psc_rescan_add(struct psc_rescan *rescan, pid_t process);
void psc_rescan_release(struct psc_rescan *rescan);

/* For a snapshot: notes a mapping of code. 1 if it is new, with the time to record it at; 0 or -ENOMEM. */
int psc_rescan_note(struct psc_scanned_process *process, const psc_mapping *mapping, uint64_t now,
                    uint64_t *time);

/* Adds the new code of one process to the recording. */
int psc_rescan_process(struct psc_scanned_process *process, struct psc_builder *builder, uint64_t now);

/* Adds the new code of each process to the recording. `now` is on the events' clock. */
int psc_rescan(struct psc_rescan *rescan, struct psc_builder *builder, uint64_t now, bool is_last);

#endif
