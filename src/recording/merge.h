/*
 * Records in time order, and in stored order where times are equal. Only the stretches that overlap the
 * present moment are open, so memory follows the number of rings and not the length of the recording.
 */
#ifndef PSC_RECORDING_MERGE_H
#define PSC_RECORDING_MERGE_H

#include "recording/record.h"

/* Records whose times never fall: an open stretch, or a part of a mixed one. Its window is just past
 * `record`. */
struct lane {
    struct psc_window window;
    struct record record;
    uint64_t begin;
    struct mixed_stretch *source; /* holds the bytes of a part; else NULL */
};

struct merge {
    struct lane current;
    uint64_t rival_time; /* before it, no other stretch has a record */
    const psc_recording *recording;
    const struct psc_store *store;
    const struct stretches *stretches;
    size_t opened;                  /* how many of the stretches */
    PSC_ARRAY(struct lane) waiting; /* a heap, the earliest first */
    int error;

    uint64_t bytes_done, next_report;
    psc_progress_fn *progress;
    void *progress_context;
};

/* `stretches` are sorted. */
void psc_merge_open(struct merge *merge, const psc_recording *recording, const struct psc_store *store,
                    const struct stretches *stretches);
void psc_merge_release(struct merge *merge);

/* For psc_merge_next(). `is_loaded` says that the current lane has already moved on. */
const struct record *psc_merge_switch(struct merge *merge, bool is_loaded);

/* FINISHED_ROUND records are among them. NULL at the end, or with `error` set. The record lasts until the
 * next call. */
static inline const struct record *psc_merge_next(struct merge *merge)
{
    struct lane *lane = &merge->current;
    if (!psc_window_has_record(&lane->window) ||
        !psc_record_open(merge->recording, lane->window.at, &lane->record))
        return psc_merge_switch(merge, false);
    lane->window.at += lane->record.size;
    merge->bytes_done += lane->record.size;
    return lane->record.time < merge->rival_time ? &lane->record : psc_merge_switch(merge, true);
}

/* Fails the merge, with the place of the record that it gave last. */
void psc_merge_reject(struct merge *merge);

/* Stops the merge for a failure that has its message. */
void psc_merge_fail(struct merge *merge, int error);

#endif
