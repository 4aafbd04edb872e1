/*
 * Threads that count and index the later parts of a file while the scan is still in the first. Nothing marks
 * where a record begins, so each guesses. The scan takes over a part's result only if it arrives at that very
 * place itself; otherwise it reads the part again.
 */
#ifndef PSC_PERFDATA_SCAN_AHEAD_H
#define PSC_PERFDATA_SCAN_AHEAD_H

#include "recording/record.h"
#include "recording/workers.h"

struct psc_scan_part {
    uint64_t from, until; /* its records begin in this range */
    uint64_t file_end;
    const struct psc_store *input;
    pthread_t thread;
    atomic_bool is_abandoned;

    /* The result. It stops early at a record that takes more than counting, such as a note or damage. */
    psc_recording counts; /* borrows the ids of the real one */
    uint64_t begin, end, last_time;
};

/* Zero has no parts. */
struct psc_scan_ahead {
    struct psc_scan_part *parts;
    size_t count, next;
};

/* The events of `recording` must stay as they are until psc_scan_ahead_end(). */
int psc_scan_ahead_begin(struct psc_scan_ahead *ahead, const psc_recording *recording,
                         const struct psc_window *records, uint32_t max_threads);

/* Where the next part begins; UINT64_MAX if there is none. */
static inline uint64_t psc_scan_ahead_next(const struct psc_scan_ahead *ahead)
{
    return ahead->next < ahead->count ? ahead->parts[ahead->next].from : UINT64_MAX;
}

/* Once `window` has reached that part: moves it past what the part has done, and `*time` with it. */
int psc_scan_ahead_take(struct psc_scan_ahead *ahead, psc_recording *recording, struct psc_window *window,
                        uint64_t *time);

/* Drops the parts that remain. */
void psc_scan_ahead_end(struct psc_scan_ahead *ahead);

#endif
